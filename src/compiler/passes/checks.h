// Checked mode: ordinary IR that guards each access and barrier, and reports to abi::FaultReport.
#pragma once

#include <vector>

#include <llvm/IR/IRBuilder.h>

#include "abi/kernel_abi.h"
#include "abi/records.h"
#include "compiler/passes/reach.h"
#include "formats/messages.h"

namespace tenon::compiler {

// Adds the checks' own local memory to the kernel's ABI, and returns the resources that they need.
std::vector<abi::Resource> make_room_for_checks(abi::KernelAbi& kernel, const Reach& reach,
                                                formats::CheckLevel level);

// Asks add_checks to report here if `index`, an image's coordinate of this number, is not below
// `extent`.
void mark_pixel_check(llvm::IRBuilder<>& builder, llvm::Value* pixels, unsigned coordinate,
                      llvm::Value* index, llvm::Value* extent, abi::AccessKind kind);

// The kernel must be flattened for checked mode, and have its binding parameters. An access that
// fails does not happen, and a read gives zeros. It leaves calls for link_support.
void add_checks(llvm::Function& function, const abi::KernelAbi& kernel, formats::CheckLevel level);

} // namespace tenon::compiler
