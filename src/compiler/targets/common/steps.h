// Steps that several targets take with a kernel.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "abi/variant.h"
#include "compiler/diagnostics.h"
#include "compiler/primitives.h"
#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler {

// Before lower_kernel: the kernel, and all that it may call. Without that kernel there are none.
std::vector<llvm::Function*> functions_of(llvm::Module& module, const abi::KernelAbi& kernel);

// What the variant fixes a parameter of the kernel to, or null: as an array of bytes, and as a
// value of the parameter's type, unless that is a pointer.
llvm::Constant* fixed_bytes(const llvm::Argument& parameter, const abi::Variant& variant);
llvm::Constant* fixed_value(const llvm::Argument& parameter, const abi::Variant& variant);

// The result of a work-item function that takes a dimension. One past the third has size 1 and id
// 0.
llvm::Value* answer_by_dimension(llvm::IRBuilderBase& builder, Primitive primitive,
                                 llvm::CallInst& call,
                                 llvm::function_ref<llvm::Value*(unsigned)> in_dimension);

// Removes the prefetches, and what the front end says about aliasing. They would get in the way.
void drop_hints(llvm::Function& function);

// Marks the loops that count through a private array: unrolling can turn it into registers.
void unroll_array_loops(llvm::Function& function, Optimizer& optimizer);

// Moves the `local` variables to the memory at `base`, and returns how much of it they take. Until
// then, the optimiser can tell them apart.
uint64_t place_local_variables(llvm::Function& function, llvm::Value& base,
                               Diagnostics& diagnostics);

void erase_unused_functions(llvm::Module& module);

// For targets without calls. Their variables and generic pointers are left to the caller.
void inline_outlined_functions(llvm::Function& function);

// Whether some cycle can be entered at more than one block.
bool is_irreducible(llvm::Function& function);

// Gives each loop one entry.
void make_reducible(llvm::Function& function, Optimizer& optimizer);

// Turns the constant expressions among the function's operands into instructions.
void expand_constant_expressions(llvm::Function& function);

// Which of a target's own operations the value calls, if any. Their functions are named PREFIXname
// or PREFIXname.TYPES, and `names` is in the order of Operation.
template <class Operation>
std::optional<Operation> own_operation(const llvm::Value& value, llvm::StringRef prefix,
                                       llvm::ArrayRef<llvm::StringLiteral> names) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  llvm::StringRef name = call != nullptr ? call->getCalledOperand()->getName() : "";
  if (!name.consume_front(prefix))
    return std::nullopt;
  return static_cast<Operation>(llvm::find(names, name.split('.').first) - names.begin());
}

} // namespace tenon::compiler
