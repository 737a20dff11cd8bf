// How a group's work-items are lined up in rows, along which lanes run.
#pragma once

#include <llvm/IR/Function.h>

#include "abi/kernel_abi.h"
#include "abi/variant.h"

namespace tenon::compiler::cpu {

struct GroupLayout {
  abi::Extent size{};   // Zeros where it is only known at launch.
  bool is_flat = false; // The whole group is one row: for sub-groups, or as rows would be short.
  // Groups are tiny and independent, so a row runs on through its neighbours.
  bool is_fused = false;
  unsigned lock_step = 0;      // The sub-group size, if a sub-group's work-items must run together.
  unsigned lane_dimension = 0; // Rows run along this one.

  static GroupLayout of(const llvm::Function& kernel, const abi::KernelAbi& abi,
                        const abi::Variant& variant);

  bool is_known() const { return size[0] != 0; }
  uint64_t items() const { return abi::product(size); }
  // 0 where it is only known at launch.
  uint64_t row_length() const {
    if (is_fused)
      return 0;
    return is_flat ? items() : size[lane_dimension];
  }
};

// Whether the work-items of a sub-group exchange values in it, or wait for each other.
bool needs_lock_step(const llvm::Function& function);

} // namespace tenon::compiler::cpu
