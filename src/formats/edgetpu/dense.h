// From the layout in which the chip writes an output to a plain array.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/edgetpu/layer.h"
#include "support/bytes.h"

namespace tenon::edgetpu {

// Made and validated once for an output layer; any number of threads may then apply it.
class DensePlan {
public:
  // Throws formats::FormatError if the layer's layout is missing or reaches outside the layer.
  explicit DensePlan(const Layer& output);

  // For one element of the batch, with all of its executions.
  uint64_t tiled_size() const { return tiled_stride_ * executions_; }
  uint64_t dense_size() const { return dense_stride_ * executions_; }

  // The result is ordered by execution, y, x and z, and has no padding. Throws
  // std::invalid_argument if a buffer is smaller than it should be.
  void apply(ByteView tiled, std::span<uint8_t> dense) const;

private:
  // `count` pieces of `size` bytes, a stride apart in the source and side by side in the result.
  struct Run {
    uint32_t from;
    uint32_t to;
    uint32_t size;
    uint32_t count;
    uint32_t stride;
  };

  void plan_tiles(const Layer& layer);
  void plan_slices(const Layer& layer);
  void add(const Layer& layer, int64_t from, uint64_t to, uint64_t size);

  uint64_t executions_;
  uint64_t tiled_stride_;
  uint64_t dense_stride_;
  std::vector<Run> runs_;
};

// The chip holds i8 and i16 elements with their top bit flipped. This converts a dense input or
// output of such a layer, in either direction, and leaves other types alone.
void flip_signs(const Layer& layer, std::span<uint8_t> dense);

} // namespace tenon::edgetpu
