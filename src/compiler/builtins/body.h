// What the generators of built-ins share: the table of overloads, and the body being written.
#pragma once

#include <span>

#include <llvm/IR/IRBuilder.h>

#include "compiler/builtins/library.h"
#include "compiler/builtins/signature.h"
#include "compiler/ir.h"

namespace tenon::compiler::builtins {

// Writes the body of one overload.
class Body : public llvm::IRBuilder<> {
public:
  Body(llvm::Function& function, Signature signature, Parameter generic, Library& library);

  const Signature signature;
  Parameter generic; // The overload's `gentype`: see `Overloads::pattern`.
  llvm::SmallVector<llvm::Value*, 4> args;

  llvm::Value* x() const { return args[0]; }
  llvm::Value* y() const { return args[1]; }
  llvm::Value* z() const { return args[2]; }
  bool is_signed() const { return generic.is(signed_integers); }
  const LibraryMode& mode() const { return library_.mode(); }

  llvm::Type* type_of(const Parameter& parameter);

  // Constants of the same type as `like`.
  static llvm::Constant* integer(const llvm::Value* like, int64_t value);
  static llvm::Constant* real(const llvm::Value* like, double value);

  llvm::Value* as_bits(llvm::Value* value);
  llvm::Value* unary(llvm::Intrinsic::ID id, llvm::Value* value);
  llvm::Value* mad(llvm::Value* a, llvm::Value* b, llvm::Value* c);

  // `limit` where `value` is beyond it or NaN: unlike `fmin` and `fmax`, one instruction.
  llvm::Value* at_least(llvm::Value* value, llvm::Value* limit);
  llvm::Value* at_most(llvm::Value* value, llvm::Value* limit);

  // A scalar is its own only lane.
  llvm::Value* lane(llvm::Value* value, unsigned index);
  llvm::Value* from_lanes(llvm::ArrayRef<llvm::Value*> lanes);

  // Calls a function of the library once, or once for each lane of the first argument.
  llvm::Function* library_function(llvm::StringRef name, llvm::ArrayRef<llvm::Type*> parameters);
  llvm::Value* call(llvm::StringRef name, llvm::ArrayRef<llvm::Value*> arguments);
  llvm::Value* call(llvm::Function* callee, llvm::ArrayRef<llvm::Value*> arguments);
  llvm::Value* call_by_lane(llvm::StringRef name, llvm::ArrayRef<llvm::Value*> arguments);

  llvm::Value* by_lane(llvm::Value* value, llvm::function_ref<llvm::Value*(llvm::Value*)> compute);

  // Gives each outcome a block, and merges their results, if they have any. A constant condition
  // needs no blocks; inlining keeps only the one that a constant argument selects.
  llvm::Value* choose(llvm::Value* condition, llvm::function_ref<llvm::Value*(bool)> emit);
  void only_if(llvm::Value* condition, llvm::function_ref<void()> emit);

  llvm::BasicBlock* new_block();
  Library& library() const { return library_; }
  llvm::Module& module() const { return *GetInsertBlock()->getModule(); }

private:
  Library& library_;
};

// Calls the module's function `name`, which `emit` writes if it is not there yet.
llvm::Value* call_helper(llvm::IRBuilder<>& builder, Library& library, const llvm::Twine& name,
                         llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments,
                         bool is_outlined, llvm::function_ref<llvm::Value*(Body&)> emit);

// Returns the result, or null for a function without one.
using Generator = llvm::Value* (*)(Body&);

struct Overloads {
  llvm::StringRef stems; // Separated by spaces.
  Scalars types;         // What the generic type may be made of.

  // A letter for each parameter. The first `T`, `G` or `P` fixes the generic type.
  //   T  the generic type                     P  a pointer to it
  //   G  the same, of at most four lanes      Q  a pointer to as many ints
  //   S  the generic type or its scalar       p  any pointer
  //   N  as many ints, or one                 z  size_t
  //   U  as many integers of the same size    i  int or uint
  //   V  any vector of such integers          b  char4 or uchar4
  //   m  uint4                                e  an enumeration or event_t
  // Parameters after a `|` may be left out. Scalars given for `S` and `N` reach the generator as
  // vectors.
  llvm::StringRef pattern;
  Generator generate;

  // Whether the `half` overloads are computed in `float`.
  bool widens_half = false;
};

std::span<const Overloads> atomic_overloads();
std::span<const Overloads> collective_overloads();
std::span<const Overloads> conversion_overloads();
std::span<const Overloads> integer_overloads();
std::span<const Overloads> math_overloads();
std::span<const Overloads> memory_overloads();
std::span<const Overloads> relational_overloads();
std::span<const Overloads> sub_group_overloads();
std::span<const Overloads> work_group_overloads();

// Between floating-point types, with the rounding asked for (conversions.cpp).
llvm::Value* convert_real(Body& body, llvm::Value* value, llvm::Type* scalar, Rounding rounding);

// A fence, if the `memory_scope` is wider than the sub-group or the work-group (atomics.cpp).
void fence_beyond_sub_group(Body& body, llvm::Value* scope);
void fence_beyond_group(Body& body, llvm::Value* scope);

} // namespace tenon::compiler::builtins
