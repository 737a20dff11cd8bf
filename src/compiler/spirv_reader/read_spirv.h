// SPIR-V for OpenCL, read into the same spir64 module as OpenCL C gives.
#pragma once

#include <memory>

#include <llvm/IR/FMF.h>
#include <llvm/IR/Module.h>

#include "compiler/diagnostics.h"

namespace tenon::compiler {

// What the build options allow, on top of the module's own decorations.
struct SpirvOptions {
  llvm::FastMathFlags fast_math;
  bool exact_division = false; // -cl-fp32-correctly-rounded-divide-sqrt
};

// Null after an error. The module has passed LLVM's verifier.
std::unique_ptr<llvm::Module> read_spirv(const formats::SpirvModule& spirv,
                                         const SpirvOptions& options,
                                         const formats::Features& features,
                                         llvm::LLVMContext& context, Diagnostics& diagnostics);

formats::InspectReply inspect_spirv(ByteView code);

} // namespace tenon::compiler
