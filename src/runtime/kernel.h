#pragma once

#include <memory>
#include <vector>

#include "abi/layout.h"
#include "runtime/program.h"

namespace tenon::runtime {

// A kernel's arguments, as far as they are set. They keep no buffer alive.
class Arguments {
public:
  struct Slot {
    bool is_set = false;
    bool has_buffer = false;
    std::weak_ptr<Buffer> buffer;
    uint64_t local_size = 0;
  };

  Arguments(std::shared_ptr<Executable> executable, const KernelCode& code);

  Executable& executable() const { return *executable_; }
  const KernelCode& code() const { return *code_; }
  const abi::Argument& declared(uint32_t index) const;

  // As clSetKernelArg.
  void set(uint32_t index, uint64_t size, const void* value);
  // A value in the layout that `rules` give its type.
  void set_in_layout(uint32_t index, abi::Rules rules, uint64_t size, const void* value);

  const std::vector<Slot>& slots() const { return slots_; }
  const Bytes& block() const { return block_; }
  void write_field(uint32_t offset, uint64_t value);

  // The kernel's own local memory and that of its arguments, as the user counts it.
  uint64_t local_bytes() const;

private:
  void require_size(uint32_t index, uint64_t size, uint64_t expected,
                    abi::Rules rules = abi::Rules::OpenCL) const;
  void set_buffer(uint32_t index, cl_mem handle);

  std::shared_ptr<Executable> executable_;
  const KernelCode* code_;
  Bytes block_;
  std::vector<Slot> slots_;
};

class Kernel : public Counted<Kernel>, public _cl_kernel {
public:
  Kernel(Program& program, Arguments arguments)
      : program_(program.shared_from_this()), arguments_(std::move(arguments)) {
    program.add_kernel();
  }
  ~Kernel() { program_->remove_kernel(); }

  Context& context() const { return program_->context(); }
  Program& program() const { return *program_; }
  const abi::KernelAbi& abi() const { return arguments_.code().abi; }
  Arguments& arguments() { return arguments_; }

private:
  std::shared_ptr<Program> program_;
  Arguments arguments_;
};

} // namespace tenon::runtime
