#include "formats/edgetpu/dense.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include <fmt/format.h>

#include "formats/format_error.h"

namespace tenon::edgetpu {
namespace {

constexpr size_t dimensions = 4;

[[noreturn]] void refuse(const Layer& layer, std::string_view problem) {
  throw formats::FormatError(fmt::format("output '{}' {}", layer.name, problem));
}

int64_t length_of(Range range) {
  return int64_t{range.last} - range.first + 1;
}

// The bytes of a box of elements, which must fit the layer.
uint64_t size_of_box(const Layer& layer, std::span<const Range> box) {
  uint64_t size = facts_of(layer.data_type).size;
  for (const Range range : box) {
    if (length_of(range) <= 0)
      refuse(layer, "has an empty dimension");
    size *= length_of(range);
    if (size > layer.size)
      refuse(layer, fmt::format("has more elements than its {} bytes can hold", layer.size));
  }
  return size;
}

std::vector<Range> shape_of(const Layer& layer) {
  if (!layer.shape.empty() && !layer.slices.empty())
    return layer.shape;
  const auto up_to = [](uint32_t count) { return Range{0, static_cast<int32_t>(count) - 1}; };
  return {up_to(1), up_to(layer.y), up_to(layer.x), up_to(layer.z)};
}

// A constant size turns the copy into a move or two.
template <uint32_t Size>
void gather(const uint8_t* from, uint8_t* to, uint64_t size, uint64_t count, uint64_t stride) {
  size = Size != 0 ? Size : size;
  for (uint64_t index = 0; index < count; ++index)
    std::memcpy(to + index * size, from + index * stride, size);
}

} // namespace

DensePlan::DensePlan(const Layer& output)
    : executions_(output.executions), tiled_stride_(output.size),
      dense_stride_(size_of_box(output, shape_of(output))) {
  if (!output.slices.empty())
    plan_slices(output);
  else if (!output.shape.empty() && size_of_box(output, output.shape) != dense_stride_)
    refuse(output, "has a shape that is not y by x by z, and no slices to describe it");
  else if (output.y == 1 && output.x == 1)
    add(output, 0, 0, dense_stride_);
  else
    plan_tiles(output);
}

void DensePlan::plan_tiles(const Layer& layer) {
  if (!layer.tiles)
    refuse(layer, "has no tile layout");
  const Tiles& tiles = *layer.tiles;
  if (std::min(tiles.row_tile.size(), tiles.local_row.size()) < layer.y ||
      std::min({tiles.column_tile.size(), tiles.column_offset.size(), tiles.row_stride.size()}) <
          layer.x)
    refuse(layer, "has a tile layout with too few rows or columns");

  const int64_t element_size = facts_of(layer.data_type).size;
  const uint64_t pixel_size = layer.z * element_size;
  uint64_t to = 0;
  for (uint32_t y = 0; y < layer.y; ++y) {
    for (uint32_t x = 0; x < layer.x; ++x, to += pixel_size) {
      const auto tile = static_cast<uint64_t>(int64_t{tiles.row_tile[y]} + tiles.column_tile[x]);
      if (tile >= tiles.tile_start.size())
        refuse(layer, "has a tile layout that refers to a missing tile");
      const int64_t element = int64_t{tiles.local_row[y]} * tiles.row_stride[x] +
                              tiles.tile_start[tile] + tiles.column_offset[x];
      add(layer, std::clamp<int64_t>(element, -1, layer.size) * element_size, to, pixel_size);
    }
  }
}

void DensePlan::plan_slices(const Layer& layer) {
  const std::vector<Range> shape = shape_of(layer);
  const int64_t element_size = facts_of(layer.data_type).size;
  std::vector<bool> covered(dense_stride_ / element_size);
  for (const Slice& slice : layer.slices) {
    if (shape.size() != dimensions || slice.shape.size() != dimensions ||
        slice.strides.size() != dimensions)
      refuse(layer, "has a shape or a slice without four dimensions");
    for (size_t axis = 0; axis < dimensions; ++axis)
      if (slice.shape[axis].first < shape[axis].first || slice.shape[axis].last > shape[axis].last)
        refuse(layer, "has a slice outside its shape");

    const auto count = static_cast<int64_t>(size_of_box(layer, slice.shape)) / element_size;
    for (int64_t number = 0; number < count; ++number) {
      int64_t from = 0;
      int64_t to = 0;
      int64_t rest = number;
      int64_t to_stride = 1;
      for (size_t axis = dimensions; axis-- > 0;) {
        const int64_t step = rest % length_of(slice.shape[axis]);
        rest /= length_of(slice.shape[axis]);
        from += step * slice.strides[axis];
        to += (step + slice.shape[axis].first - shape[axis].first) * to_stride;
        to_stride *= length_of(shape[axis]);
      }
      if (covered[to])
        refuse(layer, "has slices that overlap");
      covered[to] = true;
      add(layer, slice.offset + from * element_size, to * element_size, element_size);
    }
  }
  if (std::ranges::find(covered, false) != covered.end())
    refuse(layer, "has elements that are in no slice");
}

void DensePlan::add(const Layer& layer, int64_t from, uint64_t to, uint64_t size) {
  if (from < 0 || from + size > layer.size)
    refuse(layer, fmt::format("has a layout that reaches outside its {} bytes", layer.size));
  const Run next = {static_cast<uint32_t>(from), static_cast<uint32_t>(to),
                    static_cast<uint32_t>(size), 1, 0};
  if (!runs_.empty() && runs_.back().to + runs_.back().count * runs_.back().size == next.to) {
    Run& last = runs_.back();
    if (last.count == 1 && last.from + last.size == next.from) {
      last.size += next.size;
      return;
    }
    if (last.count == 1 && last.from < next.from)
      last.stride = next.from - last.from;
    if (last.size == next.size && last.from + last.count * last.stride == next.from) {
      ++last.count;
      return;
    }
  }
  runs_.push_back(next);
}

void DensePlan::apply(ByteView tiled, std::span<uint8_t> dense) const {
  if (tiled.size() < tiled_size() || dense.size() < dense_size())
    throw std::invalid_argument(
        fmt::format("the output takes {} bytes tiled and {} dense, but the buffers have {} and {}",
                    tiled_size(), dense_size(), tiled.size(), dense.size()));
  static constexpr std::array by_size = {gather<0>, gather<1>, gather<2>, gather<3>, gather<4>};
  for (uint64_t execution = 0; execution < executions_; ++execution) {
    const uint8_t* from = tiled.data() + execution * tiled_stride_;
    uint8_t* to = dense.data() + execution * dense_stride_;
    for (const Run& run : runs_)
      by_size[run.size < by_size.size() ? run.size : 0](from + run.from, to + run.to, run.size,
                                                        run.count, run.stride);
  }
}

void flip_signs(const Layer& layer, std::span<uint8_t> dense) {
  if (layer.data_type != DataType::I8 && layer.data_type != DataType::I16)
    return;
  const size_t size = facts_of(layer.data_type).size;
  for (size_t top = size - 1; top < dense.size(); top += size)
    dense[top] ^= 0x80;
}

} // namespace tenon::edgetpu
