#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "abi/layout.h"
#include "runtime/program.h"

namespace tenon::runtime {

// A kernel's arguments on one device, as far as they are set. They keep no memory object alive.
class Arguments {
public:
  struct Slot {
    bool is_set = false;
    bool has_buffer = false;
    std::weak_ptr<Buffer> buffer;
    const void* svm_pointer = nullptr;
    uint64_t local_size = 0;
  };

  // What clSetKernelExecInfo has said of the memory that stored pointers lead to.
  struct Indirect {
    std::vector<const void*> pointers;
    std::optional<bool> uses_system_memory;
  };

  Arguments(std::shared_ptr<Executable> executable, const KernelCode& code);

  const std::shared_ptr<Executable>& shared_executable() const { return executable_; }
  Executable& executable() const { return *executable_; }
  const KernelCode& code() const { return *code_; }
  const abi::Argument& declared(uint32_t index) const;

  // As clSetKernelArg, clSetKernelArgSVMPointer and clSetKernelExecInfo.
  void set(uint32_t index, uint64_t size, const void* value);
  void set_svm_pointer(uint32_t index, const void* pointer);
  void set_exec_info(cl_kernel_exec_info name, uint64_t size, const void* value);
  // A value in the layout that `rules` give its type.
  void set_in_layout(uint32_t index, abi::Rules rules, uint64_t size, const void* value);

  const std::vector<Slot>& slots() const { return slots_; }
  const Indirect& indirect() const { return indirect_; }
  // With values and samplers; a launch adds the addresses.
  const Bytes& block() const { return block_; }

  // The kernel's own local memory and that of its arguments, as the user counts it.
  uint64_t local_bytes() const;

private:
  void require_size(uint32_t index, uint64_t size, uint64_t expected,
                    abi::Rules rules = abi::Rules::OpenCL) const;
  template <class Handle>
  Handle handle_in(uint32_t index, uint64_t size, const void* value) const;
  void require_that(bool condition, cl_int code, uint32_t index, std::string_view need) const;
  void set_buffer(uint32_t index, cl_mem handle);
  void set_image(uint32_t index, cl_mem handle);
  void set_sampler(uint32_t index, cl_sampler handle);

  std::shared_ptr<Executable> executable_;
  const KernelCode* code_;
  Bytes block_;
  std::vector<Slot> slots_;
  Indirect indirect_;
};

// It has arguments for each of its program's executables, whose ABIs may differ.
class Kernel : public Counted<Kernel>, public _cl_kernel {
public:
  Kernel(Program& program, std::vector<Arguments> arguments)
      : program_(program.shared_from_this()), arguments_(std::move(arguments)) {
    program.add_kernel();
  }
  ~Kernel() { program_->remove_kernel(); }

  Context& context() const { return program_->context(); }
  Program& program() const { return *program_; }

  std::vector<Arguments>& all_arguments() { return arguments_; }
  // For what the source says, which is the same on all devices.
  const Arguments& any_arguments() const { return arguments_.front(); }
  const abi::KernelAbi& abi() const { return any_arguments().code().abi; }
  // Throws unless the program was built for the device.
  const Arguments& arguments(const Device& device) const;

private:
  std::shared_ptr<Program> program_;
  std::vector<Arguments> arguments_;
};

} // namespace tenon::runtime
