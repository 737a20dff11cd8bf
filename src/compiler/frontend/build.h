#pragma once

#include <memory>

#include <llvm/IR/Module.h>

#include "compiler/diagnostics.h"
#include "formats/messages.h"

namespace tenon::compiler {

// Compiles, links and describes a program.
formats::BuildReply build(const formats::BuildRequest& request, llvm::LLVMContext& context);

// Reads a module's list of functions and globals; a body is read when it is first needed, from
// `bitcode`, which must live as long. Returns null after an error.
std::unique_ptr<llvm::Module> open_module(ByteView bitcode, llvm::LLVMContext& context,
                                          Diagnostics& diagnostics);

} // namespace tenon::compiler
