#include "devices/cuda/encoder.h"

#include <algorithm>
#include <cstring>

#include "devices/cuda/code.h"
#include "runtime/host_copy.h"

namespace tenon::devices::cuda {
namespace {

using runtime::Box;

// Every GPU takes rows and pitches of this many bytes.
constexpr uint64_t longest_row = uint64_t{1} << 30;
constexpr unsigned unified_address = 4;

Copy3d::End end_of(uint8_t* first, uint64_t pitch, uint64_t height) {
  return {.memory_type = unified_address, .device = first, .pitch = pitch, .height = height};
}

std::array<uint32_t, 3> narrow(const abi::Extent& extent) {
  return {static_cast<uint32_t>(extent[0]), static_cast<uint32_t>(extent[1]),
          static_cast<uint32_t>(extent[2])};
}

} // namespace

void Encoder::encode_run(uint8_t* to, uint8_t* from, uint64_t size) {
  for (uint64_t done = 0; done < size; done += longest_row) {
    const uint64_t bytes = std::min(size - done, longest_row);
    emit(Copy3d{end_of(from + done, bytes, 1), end_of(to + done, bytes, 1), {bytes, 1, 1}});
  }
}

void Encoder::encode_copy(Box to, Box from, abi::Extent size) {
  if (is_dense(to, size) && is_dense(from, size)) {
    if (to.first != from.first)
      encode_run(to.first, from.first, abi::product(size));
    return;
  }
  if (size[1] == 1) {
    size = {size[0], size[2], 1};
    to.row_pitch = to.slice_pitch;
    from.row_pitch = from.slice_pitch;
  }
  // The driver measures a slice in rows.
  const auto takes_rows = [&](const Box& box) {
    return box.row_pitch >= size[0] && box.row_pitch <= longest_row;
  };
  const auto takes_slices = [&](const Box& box) {
    return takes_rows(box) && box.slice_pitch % box.row_pitch == 0 &&
           box.slice_pitch / box.row_pitch >= size[1];
  };
  const uint64_t depth = takes_slices(to) && takes_slices(from) ? size[2] : 1;
  for (uint64_t z = 0; z < size[2]; z += depth) {
    const auto slice = [&](const Box& box) {
      return end_of(box.first + z * box.slice_pitch, box.row_pitch,
                    depth > 1 ? box.slice_pitch / box.row_pitch : size[1]);
    };
    if (takes_rows(to) && takes_rows(from))
      emit(Copy3d{slice(from), slice(to), {size[0], size[1], depth}});
    else
      for (uint64_t y = 0; y < size[1]; ++y)
        encode_run(slice(to).device + y * to.row_pitch, slice(from).device + y * from.row_pitch,
                   size[0]);
  }
}

// The driver repeats up to four aligned bytes. A longer pattern is set once, and then doubled.
void Encoder::encode_fill(uint8_t* first, uint64_t size, ByteView pattern) {
  unsigned unit = 4;
  while (unit > pattern.size() || reinterpret_cast<uintptr_t>(first) % unit != 0)
    unit /= 2;
  const uint64_t count = unit == pattern.size() ? size / unit : 1;
  for (size_t at = 0; at < pattern.size(); at += unit) {
    unsigned value = 0;
    std::memcpy(&value, &pattern[at], unit);
    emit(FillNode{first + at, 0, value, unit, count, 1});
  }
  for (uint64_t done = count * pattern.size(); done < size; done *= 2)
    encode_run(first + done, first, std::min(done, size - done));
}

void Encoder::encode_launch(const runtime::GpuGrid& grid, ByteView argument_block) {
  abi::GpuRange range = grid.range;
  const abi::Extent blocks = grid_blocks(range);
  range.is_folded = blocks != range.block_count ? 1 : 0;
  Bytes parameters(abi::gpu_block_offset + argument_block.size());
  std::memcpy(parameters.data(), &range, sizeof range);
  std::ranges::copy(argument_block, parameters.data() + abi::gpu_block_offset);
  // CU_LAUNCH_PARAM_BUFFER_POINTER and CU_LAUNCH_PARAM_BUFFER_SIZE, with their values.
  size_t size = parameters.size();
  std::array<void*, 5> extra{reinterpret_cast<void*>(1), parameters.data(),
                             reinterpret_cast<void*>(2), &size, nullptr};
  emit(KernelNode{static_cast<const Code&>(grid.code).function(), narrow(blocks),
                  narrow(grid.threads), static_cast<uint32_t>(grid.local_bytes), nullptr,
                  extra.data()});
}

} // namespace tenon::devices::cuda
