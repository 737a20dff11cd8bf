#include "compiler/frontend/validate.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/builtins/link_builtins.h"
#include "compiler/ir.h"
#include "compiler/passes/images.h"
#include "compiler/passes/printf.h"
#include "compiler/passes/queries.h"
#include "compiler/primitives.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// Clang's __builtin_ functions that need a C library, a call stack or an operating system.
constexpr auto unsupported_intrinsics = std::to_array<Intrinsic::ID>({
    Intrinsic::acos,
    Intrinsic::asin,
    Intrinsic::atan,
    Intrinsic::atan2,
    Intrinsic::cos,
    Intrinsic::cosh,
    Intrinsic::exp,
    Intrinsic::exp10,
    Intrinsic::exp2,
    Intrinsic::frexp,
    Intrinsic::ldexp,
    Intrinsic::llround,
    Intrinsic::log,
    Intrinsic::log10,
    Intrinsic::log2,
    Intrinsic::lround,
    Intrinsic::modf,
    Intrinsic::pow,
    Intrinsic::powi,
    Intrinsic::sin,
    Intrinsic::sincos,
    Intrinsic::sinh,
    Intrinsic::tan,
    Intrinsic::tanh,
    Intrinsic::trap,
    Intrinsic::debugtrap,
    Intrinsic::ubsantrap,
    Intrinsic::frameaddress,
    Intrinsic::returnaddress,
    Intrinsic::stacksave,
    Intrinsic::vastart,
    Intrinsic::readcyclecounter,
    Intrinsic::readsteadycounter,
    Intrinsic::thread_pointer,
    Intrinsic::clear_cache,
});

std::string source_name(const GlobalValue& value) {
  StringRef name = value.getName();
  name.consume_front(kernel_body_prefix);
  return demangle(name);
}

bool is_provided(const Function& function) {
  const StringRef name = function.getName();
  return primitive_named(name) || is_printf(function) || is_query(function) ||
         is_image_function(function) || is_builtin(name);
}

class Validator {
public:
  explicit Validator(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  // A function's callees come first, so one that has not been seen closes a cycle.
  void check(const Function& function) {
    uint64_t size = 0;
    for (const Instruction& instruction : instructions(function)) {
      size = SaturatingAdd(size, uint64_t{1});
      if (const auto* call = dyn_cast<CallBase>(&instruction))
        size = SaturatingAdd(size, check_call(*call));
      check_instruction(instruction);
    }
    inlined_sizes_[&function] = size;
    if (is_kernel(function) && size > max_kernel_instructions)
      diagnostics_.error("kernel '" + function.getName() + "' has more than " +
                         Twine(max_kernel_instructions) +
                         " instructions once its calls are inlined");
  }

private:
  // Returns how many instructions inlining the call adds.
  uint64_t check_call(const CallBase& call) {
    const auto* callee = dyn_cast<Function>(call.getCalledOperand());
    if (call.isInlineAsm()) {
      diagnostics_.error(call, "inline assembly is not supported");
    } else if (callee == nullptr) {
      diagnostics_.error(call, "calls through a pointer, an alias or a block are not supported");
    } else if (callee->getFunctionType() != call.getFunctionType()) {
      diagnostics_.error(call, "this call does not match the definition of '" +
                                   source_name(*callee) + "'");
    } else if (callee->isIntrinsic()) {
      if (is_contained(unsupported_intrinsics, callee->getIntrinsicID()) ||
          callee->isTargetIntrinsic())
        diagnostics_.error(call, "this compiler built-in (" + callee->getName() +
                                     ") is not supported in a kernel");
    } else if (callee->isDeclaration()) {
      if (reported_.insert(callee).second && !is_provided(*callee))
        diagnostics_.error(call, "function '" + source_name(*callee) + "' is not defined");
    } else if (const auto known = inlined_sizes_.find(callee); known != inlined_sizes_.end()) {
      return known->second;
    } else {
      diagnostics_.error(call, "recursion is not allowed in OpenCL C: this call leads back to '" +
                                   source_name(*call.getFunction()) + "'");
    }
    return 0;
  }

  void check_instruction(const Instruction& instruction) {
    if (const auto* variable = dyn_cast<AllocaInst>(&instruction);
        variable && !variable->isStaticAlloca())
      diagnostics_.error(instruction,
                         "private memory must have a size that is known when compiling");
    if (isa<IndirectBrInst>(instruction) ||
        any_of(instruction.operand_values(), IsaPred<BlockAddress>))
      diagnostics_.error(instruction, "the address of a label is not supported");
    if (instruction.getOpcode() == Instruction::FRem)
      diagnostics_.error(instruction, "__builtin_fmod is not supported; use fmod");
  }

  Diagnostics& diagnostics_;
  DenseMap<const Function*, uint64_t> inlined_sizes_;
  SmallPtrSet<const Function*, 32> reported_;
};

// An instruction that uses the value, directly or through constants.
const Instruction* some_use_of(const Value& value) {
  for (const User* user : value.users()) {
    if (const auto* instruction = dyn_cast<Instruction>(user))
      return instruction;
    if (const Instruction* instruction = isa<GlobalValue>(user) ? nullptr : some_use_of(*user))
      return instruction;
  }
  return nullptr;
}

void refuse(const GlobalValue& value, const Twine& message, Diagnostics& diagnostics) {
  if (const Instruction* use = some_use_of(value))
    diagnostics.error(*use, message);
  else
    diagnostics.error(message);
}

} // namespace

void validate(const Module& module, const Reach& reach, Diagnostics& diagnostics) {
  if (!module.getModuleInlineAsm().empty())
    diagnostics.error("assembly at program scope is not supported");
  if (!module.alias_empty() || !module.ifunc_empty())
    diagnostics.error("the 'alias' and 'ifunc' attributes are not supported");

  Validator validator(diagnostics);
  for (const Function* function : reach.functions)
    if (!function->isDeclaration())
      validator.check(*function);

  for (const GlobalVariable* global : reach.globals) {
    if (global->isDeclaration() && space_of(*global) != abi::AddressSpace::Global)
      refuse(*global, "variable '" + source_name(*global) + "' is not defined", diagnostics);
    if (size_of(*global) > max_variable_bytes && space_of(*global) != abi::AddressSpace::Global)
      refuse(*global,
             "variable '" + source_name(*global) + "' has more than " +
                 Twine(max_variable_bytes >> 30) + " GiB",
             diagnostics);
    if (alignment_of(*global) > abi::base_alignment &&
        space_of(*global) == abi::AddressSpace::Local)
      refuse(*global,
             "local variable '" + source_name(*global) + "' asks for an alignment above " +
                 Twine(abi::base_alignment),
             diagnostics);
  }
}

} // namespace tenon::compiler
