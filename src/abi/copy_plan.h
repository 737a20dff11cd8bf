// Moves a value from one layout of its type to another.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "abi/layout.h"

namespace tenon::abi {

// `count` times, a stride apart: copy a run of `size` bytes, or else do `body` from there.
struct CopyStep {
  uint64_t from = 0;
  uint64_t to = 0;
  uint64_t size = 0;
  uint64_t count = 1;
  uint64_t from_stride = 0;
  uint64_t to_stride = 0;
  std::shared_ptr<const std::vector<CopyStep>> body;

  bool is_run() const { return count == 1 && !body; }
};

// Made once, and then shared freely. Making it costs as much as the type's declaration is long,
// whatever the lengths of its arrays. Runs merge across padding where they can, so equal layouts
// give one run; the target's other padding is left as it is.
class CopyPlan {
public:
  // Throws LayoutError if a rule set cannot express the type, if a pointer changes its size, or
  // if members of a union move apart, so that the result would depend on which one is in use.
  CopyPlan(const TypeRef& type, Rules from, Rules to);

  // Of one value, and between the values of an array. These differ only under GLSL's rule sets.
  uint64_t source_size() const { return source_size_; }
  uint64_t target_size() const { return target_size_; }
  uint64_t source_stride() const { return source_stride_; }
  uint64_t target_stride() const { return target_stride_; }

  // Converts an array of `count` values. The two must not overlap.
  void apply(const void* source, void* target, uint64_t count = 1) const;

  std::span<const CopyStep> steps() const { return steps_; }

private:
  uint64_t source_size_;
  uint64_t target_size_;
  uint64_t source_stride_;
  uint64_t target_stride_;
  std::vector<CopyStep> steps_;
};

} // namespace tenon::abi
