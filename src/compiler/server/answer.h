#pragma once

#include <llvm/IR/LLVMContext.h>

#include "formats/messages.h"

namespace tenon::compiler {

// The context must be new. What LLVM reports through it ends up in the reply's log.
formats::Reply answer(const formats::Request& request, llvm::LLVMContext& context);

} // namespace tenon::compiler
