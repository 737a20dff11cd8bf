// Checked mode: ordinary IR that guards each access and barrier, and reports to abi::FaultReport.
#pragma once

#include <vector>

#include <llvm/IR/Function.h>

#include "abi/kernel_abi.h"
#include "compiler/passes/reach.h"
#include "formats/messages.h"

namespace tenon::compiler {

// Adds the checks' own local memory to the kernel's ABI, and returns the resources that they need.
std::vector<abi::Resource> make_room_for_checks(abi::KernelAbi& kernel, const Reach& reach,
                                                formats::CheckLevel level);

// The kernel must be flattened for checked mode, and have its binding parameters. An access that
// fails does not happen, and a read gives zeros. It leaves calls for link_support.
void add_checks(llvm::Function& function, const abi::KernelAbi& kernel, formats::CheckLevel level);

} // namespace tenon::compiler
