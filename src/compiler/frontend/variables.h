#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Module.h>

#include "abi/kernel_abi.h"
#include "compiler/diagnostics.h"

namespace tenon::compiler {

// In the order of ProgramAbi::variables.
using ProgramVariables = llvm::MapVector<const llvm::GlobalVariable*, abi::Variable>;

// The globals that must outlive a kernel: those in global memory, and the constants that point to
// one of them or that one of them points to. Other constants are part of each kernel's image.
ProgramVariables describe_variables(const llvm::Module& module, Diagnostics& diagnostics);

} // namespace tenon::compiler
