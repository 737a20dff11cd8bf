// What a thread is given when it starts: the range, its place in it, and the arguments.
#pragma once

#include "abi/visa_launch.h"
#include "compiler/diagnostics.h"
#include "compiler/targets/visa/machine.h"

namespace tenon::compiler::visa {

class Payload {
public:
  Payload(llvm::Function& function, const abi::KernelAbi& kernel, const Machine& machine);

  // Replaces the work-item functions, and the parameters that are not pointers, with inputs.
  void lower_values();

  // The input that holds a pointer parameter.
  unsigned input_of(const llvm::Argument& parameter) const {
    return first_inputs_[parameter.getArgNo()];
  }
  // The one for a resource that has no binding, which is added if need be.
  unsigned address_of(abi::Resource resource);
  llvm::Value* read(llvm::IRBuilderBase& b, unsigned input, llvm::Type* type,
                    uint32_t offset = 0) const;
  llvm::Value* sub_group_id(llvm::IRBuilderBase& b) const;

  abi::VisaLaunch& launch() { return launch_; }

  // Once the IR is final: drops the optional inputs that it does not read, and places the rest. It
  // may be repeated.
  void lay_out(Diagnostics& diagnostics);

private:
  unsigned add(abi::VisaInput input);
  void lower_value(llvm::Argument& parameter, uint32_t size);
  llvm::Value* answer(llvm::IRBuilderBase& b, abi::VisaInput::Kind kind, unsigned dimension) const;
  llvm::Value* local_id(llvm::IRBuilderBase& b, unsigned dimension) const;
  void lower_work_item_function(llvm::CallInst& question);

  llvm::Function& function_;
  const abi::KernelAbi& kernel_;
  const Machine& machine_;
  abi::VisaLaunch launch_;
  llvm::SmallVector<unsigned> first_inputs_; // By parameter.
};

} // namespace tenon::compiler::visa
