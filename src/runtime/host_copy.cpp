#include "runtime/host_copy.h"

#include <algorithm>
#include <cstring>

#include <emmintrin.h>

#include "runtime/thread_pool.h"

namespace tenon::runtime {
namespace {

// A transfer is shared out in pieces of this size.
constexpr uint64_t piece_bytes = uint64_t{256} << 10;

// From here on, little of the target would still be in the cache at the end. Streaming stores then
// save reading it first. The C library only sees the pieces, which are too small for it to do so.
constexpr uint64_t streamed_bytes = uint64_t{16} << 20;

// `source(at)` gives at least a cache line of the bytes that belong at that offset.
template <class Source>
void stream_to(uint8_t* to, uint64_t size, const Source& source) {
  constexpr uint64_t line = 64;
  uint64_t at = std::min(size, -reinterpret_cast<uintptr_t>(to) % line);
  std::memcpy(to, source(0), at);
  for (; size - at >= line; at += line) {
    const auto* from = reinterpret_cast<const __m128i_u*>(source(at));
    for (size_t part = 0; part < line / sizeof(__m128i); ++part)
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at) + part, _mm_loadu_si128(from + part));
  }
  std::memcpy(to + at, source(at), size - at);
  _mm_sfence();
}

// Calls `body` for stretches of `count` things that have `bytes` each.
template <class Body>
void in_pieces(uint64_t count, uint64_t bytes, const Body& body) {
  if (count * bytes < 2 * piece_bytes)
    return body(0, count);
  const uint64_t step = divide_up(piece_bytes, bytes);
  try {
    ThreadPool::instance().share(divide_up(count, step), 1, [&](Chunks& chunks) {
      while (const auto chunk = chunks.next())
        body(chunk->first * step, std::min(count, (chunk->first + chunk->count) * step));
    });
  } catch (const std::bad_alloc&) { // No thread has begun.
    body(0, count);
  }
}

} // namespace

bool is_dense(const Box& box, const abi::Extent& size) {
  return (size[1] == 1 || box.row_pitch == size[0]) &&
         (size[2] == 1 || box.slice_pitch == size[0] * size[1]);
}

void copy_box(const Box& to, const Box& from, const abi::Extent& size) {
  if (is_dense(to, size) && is_dense(from, size)) {
    const uint64_t bytes = abi::product(size);
    // A program may read a buffer back into the very memory that it is made of.
    if (to.first == from.first || bytes == 0)
      return;
    if (std::less()(to.first, from.first + bytes) && std::less()(from.first, to.first + bytes))
      std::memmove(to.first, from.first, bytes);
    else
      in_pieces(bytes, 1, [&](uint64_t first, uint64_t end) {
        const uint8_t* const source = from.first + first;
        if (bytes >= streamed_bytes)
          stream_to(to.first + first, end - first, [=](uint64_t at) { return source + at; });
        else
          std::memcpy(to.first + first, source, end - first);
      });
    return;
  }
  in_pieces(size[1] * size[2], size[0], [&](uint64_t first, uint64_t end) {
    for (uint64_t row = first; row < end; ++row) {
      const uint64_t y = row % size[1];
      const uint64_t z = row / size[1];
      std::memmove(to.first + y * to.row_pitch + z * to.slice_pitch,
                   from.first + y * from.row_pitch + z * from.slice_pitch, size[0]);
    }
  });
}

void fill_bytes(uint8_t* first, uint64_t size, ByteView pattern) {
  const bool is_one_byte = std::ranges::count(pattern, pattern[0]) == std::ssize(pattern);
  constexpr size_t period = abi::base_alignment;
  std::array<uint8_t, 2 * period> line{};
  for (size_t i = 0; i < line.size(); ++i)
    line[i] = pattern[i & (pattern.size() - 1)];
  in_pieces(size, 1, [&](uint64_t at, uint64_t end) {
    if (size >= streamed_bytes)
      return stream_to(first + at, end - at,
                       [&](uint64_t offset) { return &line[offset % period]; });
    if (is_one_byte) {
      std::memset(first + at, pattern[0], end - at);
      return;
    }
    std::array<uint8_t, period> repeated; // A copy that the stores cannot alias stays in registers.
    std::memcpy(repeated.data(), line.data(), period);
    uint8_t* const start = first;
    for (; end - at >= repeated.size(); at += repeated.size())
      std::memcpy(start + at, repeated.data(), repeated.size());
    std::memcpy(start + at, repeated.data(), end - at);
  });
}

} // namespace tenon::runtime
