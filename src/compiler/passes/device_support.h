// Calls of the functions in device_support.clcpp.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace tenon::compiler {

// Declares the function, with the types of these arguments, and calls it.
llvm::CallInst* call_support(llvm::IRBuilder<>& builder, llvm::Type* result,
                             const llvm::Twine& name, llvm::ArrayRef<llvm::Value*> arguments);

// Gives those declarations their bodies. Returns whether there were any.
bool link_support(llvm::Module& module);

} // namespace tenon::compiler
