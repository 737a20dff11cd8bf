// A kernel's constant variables as one piece of memory, for targets that have no linker.
#pragma once

#include <llvm/IR/Function.h>

#include "compiler/diagnostics.h"
#include "support/bytes.h"

namespace tenon::compiler {

struct ConstantData {
  Bytes bytes;                     // They go at a multiple of abi::base_alignment.
  std::vector<uint64_t> addresses; // Of the 64-bit words to which the loader adds that place.
};

// Makes the function reach the variables that it uses, other than `local` ones, from `base`: a
// global or constant pointer that is a parameter, or an instruction of the entry block before all
// of those uses.
ConstantData pack_constants(llvm::Function& function, llvm::Value& base, Diagnostics& diagnostics);

} // namespace tenon::compiler
