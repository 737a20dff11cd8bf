#include "runtime/gpu_stream.h"

#include <algorithm>
#include <utility>

#include "runtime/host_copy.h"

namespace tenon::runtime {
namespace {

// A smaller piece costs more in calls than it gains; a larger one leaves the host's cache.
constexpr uint64_t smallest_piece = uint64_t{256} << 10;
constexpr uint64_t largest_piece = uint64_t{4} << 20;
constexpr size_t pieces_in_flight = 4;

Box moved(const Box& box, const abi::Extent& by) {
  return {box.first + by[0] + by[1] * box.row_pitch + by[2] * box.slice_pitch, box.row_pitch,
          box.slice_pitch};
}

const uint8_t* end_of(const Box& box, const abi::Extent& size) {
  return moved(box, {size[0], size[1] - 1, size[2] - 1}).first;
}

Box packed(const Memory& memory, const abi::Extent& size) {
  return {memory.data(), size[0], size[0] * size[1]};
}

// Whole slices, or else whole rows, or else a part of a row.
abi::Extent piece_of(const abi::Extent& size) {
  uint64_t room = std::clamp(abi::product(size) / pieces_in_flight, smallest_piece, largest_piece);
  abi::Extent piece{};
  for (size_t d = 0; d < 3; ++d) {
    piece[d] = std::min(size[d], room);
    room /= piece[d];
  }
  return piece;
}

// The shortest part of the pattern that repeats.
ByteView period_of(ByteView pattern) {
  while (pattern.size() > 1 &&
         std::ranges::equal(pattern.first(pattern.size() / 2), pattern.last(pattern.size() / 2)))
    pattern = pattern.first(pattern.size() / 2);
  return pattern;
}

class StepEncoder final : public Stream {
public:
  StepEncoder(Realm realm, GpuEncoder& encoder) : realm_(realm), encoder_(encoder) {}

  bool is_sound() const { return is_sound_; }

  void copy(const Box& to, const Box& from, const abi::Extent& size) override {
    const auto [nearer, farther] =
        std::minmax({locate(realm_, to.first).space, locate(realm_, from.first).space});
    if (nearer != Space::Pageable && farther == Space::Device)
      encoder_.encode_copy(to, from, size);
    else
      is_sound_ = false;
  }

  void fill(uint8_t* first, uint64_t size, ByteView pattern) override {
    if (locate(realm_, first).space == Space::Device)
      encoder_.encode_fill(first, size, period_of(pattern));
    else
      is_sound_ = false;
  }

  void launch(const Dispatch& dispatch, ByteView argument_block) override {
    const auto& launch = static_cast<const GpuDispatch&>(dispatch);
    launch.expect_many_runs();
    encoder_.encode_launch(launch.grid(), argument_block);
    launch.count_run();
  }

  void wait() override { is_sound_ = false; }

private:
  Realm realm_;
  GpuEncoder& encoder_;
  bool is_sound_ = true;
};

} // namespace

bool encode_step(Graph::Step step, Realm realm, GpuEncoder& encoder) {
  StepEncoder stream(realm, encoder);
  step(stream);
  return stream.is_sound();
}

void GpuStream::launch(const Dispatch& dispatch, ByteView argument_block) {
  const auto& launch = static_cast<const GpuDispatch&>(dispatch);
  encode([&](GpuEncoder& encoder) { encoder.encode_launch(launch.grid(), argument_block); });
  launch.count_run();
}

void GpuStream::fill(uint8_t* first, uint64_t size, ByteView pattern) {
  if (size == 0)
    return;
  if (locate(pinned_.realm(), first).space == Space::Device)
    return encode(
        [&](GpuEncoder& encoder) { encoder.encode_fill(first, size, period_of(pattern)); });
  wait();
  fill_bytes(first, size, pattern);
}

void GpuStream::copy(const Box& to, const Box& from, const abi::Extent& size) {
  if (abi::product(size) == 0)
    return;
  const Space target = locate(pinned_.realm(), to.first).space;
  const Space source = locate(pinned_.realm(), from.first).space;
  if (target != Space::Device && source != Space::Device) {
    wait();
    copy_box(to, from, size);
  } else if (target != Space::Pageable && source != Space::Pageable) {
    encode([&](GpuEncoder& encoder) { encoder.encode_copy(to, from, size); });
  } else {
    if (source == Space::Pageable && is_being_read_into(from, size))
      wait();
    const bool is_run = is_dense(to, size) && is_dense(from, size);
    copy_staged(to, from, is_run ? abi::Extent{abi::product(size), 1, 1} : size,
                target == Space::Pageable);
  }
}

// Only a copy of several pieces waits for the GPU.
void GpuStream::copy_staged(const Box& to, const Box& from, const abi::Extent& size, bool is_read) {
  const abi::Extent piece = piece_of(size);
  if (piece == size)
    return copy_piece(to, from, size, is_read);
  std::deque<uint64_t> points;
  abi::Extent at{};
  while (at[2] < size[2]) {
    if (points.size() == pieces_in_flight) {
      wait_for(points.front());
      points.pop_front();
    }
    abi::Extent part{};
    for (size_t d = 0; d < 3; ++d)
      part[d] = std::min(piece[d], size[d] - at[d]);
    copy_piece(moved(to, at), moved(from, at), part, is_read);
    fence();
    points.push_back(point());
    for (size_t d = 0; (at[d] += piece[d]) >= size[d] && d < 2; ++d)
      at[d] = 0;
  }
  if (is_read)
    for (const uint64_t end : points)
      wait_for(end);
}

void GpuStream::copy_piece(const Box& to, const Box& from, const abi::Extent& size, bool is_read) {
  auto memory = pinned_.allocate(abi::product(size));
  const Box between = packed(*memory, size);
  if (!is_read)
    copy_box(between, from, size);
  try {
    encode([&](GpuEncoder& encoder) {
      encoder.encode_copy(is_read ? between : to, is_read ? from : between, size);
    });
    const std::scoped_lock lock(mutex_);
    stagings_.emplace_back(latest_ + 1, std::move(memory), is_read ? to : Box{}, size);
  } catch (const std::bad_alloc&) {
    wait(); // The GPU may be using the memory that is about to be freed.
    throw;
  }
}

bool GpuStream::is_being_read_into(const Box& box, const abi::Extent& size) {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(stagings_, [&](const Staging& staging) {
    return staging.to.first != nullptr && std::less()(staging.to.first, end_of(box, size)) &&
           std::less()(box.first, end_of(staging.to, staging.size));
  });
}

uint64_t GpuStream::point() {
  if (std::exchange(has_new_work_, false))
    return ++latest_;
  return latest_;
}

uint64_t GpuStream::reach(uint64_t point) {
  for (; !stagings_.empty() && stagings_.front().point <= point; stagings_.pop_front())
    if (const Staging& staging = stagings_.front(); staging.to.first != nullptr)
      copy_box(staging.to, packed(*staging.memory, staging.size), staging.size);
  return reached_ = std::max(reached_.load(), point);
}

} // namespace tenon::runtime
