// The names that Clang gives to the overloads of OpenCL C's built-in functions.
#pragma once

#include <string>

#include <llvm/IR/Value.h>

namespace tenon::compiler::spirv_reader {

// SPIR-V's integers have none: each operation says how it reads them.
enum class Sign : uint8_t { Signed, Unsigned };

// An argument of a built-in, with what its LLVM type does not say.
struct Typed {
  llvm::Value* value;
  Sign sign = Sign::Signed;
  llvm::Type* pointee = nullptr; // Of a pointer; null for void.
  llvm::StringRef qualifiers;    // Of the pointee: "K" for const, "V" for volatile.
  bool is_atomic = false;        // The pointee is.
  llvm::StringRef enumeration;   // The name of its type, if that is one.
};

std::string mangle(llvm::StringRef name, llvm::ArrayRef<Typed> arguments);

// "uint", "float4"
std::string opencl_name(llvm::Type& number, Sign sign);

} // namespace tenon::compiler::spirv_reader
