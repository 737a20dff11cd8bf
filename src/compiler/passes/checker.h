// What the checks of bounds, barriers and races have in common.
#pragma once

#include <map>
#include <tuple>

#include <llvm/ADT/StringMap.h>

#include "abi/records.h"
#include "compiler/passes/objects.h"
#include "compiler/passes/origins.h"

namespace tenon::compiler {

// A copy has two.
struct Access {
  llvm::Instruction* instruction;
  unsigned pointer_operand;
  abi::AccessKind kind;

  // Neither is kept, because guarding a load replaces its value.
  llvm::Value& pointer() const { return *instruction->getOperand(pointer_operand); }
  llvm::Value* size(llvm::IRBuilder<>& builder) const; // In bytes, as an i64.
};

llvm::SmallVector<Access, 2> accesses_of(llvm::Instruction& instruction);

class Checker {
public:
  enum class Check : uint8_t { Bounds, Barrier, Race, Pixel };

  Checker(llvm::Function& function, const abi::KernelAbi& kernel);

  // Calls a support function that may report a fault at the builder's line, with `arguments` after
  // the ones that say where that is. Faults are folded by check, source position, kind and static
  // object.
  llvm::Value* call_reporting(llvm::IRBuilder<>& builder, llvm::Type* result, const char* name,
                              Check check, abi::AccessKind kind, llvm::Value* object,
                              llvm::ArrayRef<llvm::Value*> arguments);

  // A constant FaultObject; null for the null origin.
  llvm::Constant* description_of(llvm::Value* origin);
  llvm::Value* description_of_origin_of(llvm::Value& pointer);

  llvm::GlobalVariable* new_local_variable(uint64_t size);
  llvm::AllocaInst* new_private_variable(uint64_t size);

  llvm::Function& function;
  const abi::KernelAbi& kernel;
  Objects objects;
  Origins origins;

private:
  using SiteKey =
      std::tuple<Check, llvm::StringRef, unsigned, unsigned, abi::AccessKind, llvm::Value*>;

  llvm::Constant* new_constant(llvm::StringRef bytes);

  llvm::SmallVector<llvm::Value*, 3> global_id_;
  Origins::Property description_;
  llvm::DenseMap<llvm::Value*, llvm::Constant*> descriptions_;
  std::map<SiteKey, llvm::Constant*> sites_;
  llvm::StringMap<llvm::Constant*> files_;
};

void check_pixels(Checker& checker); // Of the places that mark_pixel_check has marked.

// Each is given the kernel's own instructions, in order.
void check_bounds(Checker& checker, llvm::ArrayRef<llvm::Instruction*> accesses);
void check_barriers(Checker& checker, llvm::ArrayRef<llvm::CallInst*> barriers);
// It returns whether there is any local memory. It comes after check_bounds and before
// check_barriers.
bool check_races(Checker& checker, llvm::ArrayRef<llvm::Instruction*> accesses,
                 llvm::ArrayRef<llvm::CallInst*> barriers);

} // namespace tenon::compiler
