#pragma once

#include <memory>
#include <vector>

#include "abi/records.h"
#include "abi/variant.h"
#include "runtime/command.h"
#include "runtime/kernel.h"

namespace tenon::runtime {

// A kernel, its arguments and a range: checked, linked and ready to run any number of times on the
// device of the arguments' executable.
class Launch final : public Command {
public:
  // An update of `previous` keeps its variables, and the shapes of the buffers that stay.
  Launch(const Arguments& arguments, const Range& range, const Launch* previous = nullptr);

  // The group that a launch over the range would have.
  static abi::Extent suggest_group(const Arguments& arguments, const Range& range);

  bool is_brief() const override;
  bool is_recordable() const override { return !code_.has_reports; }
  void gather(Stream& stream) const override;
  void run(Stream& stream) const override;
  Work work() const override { return {abi().name, items_}; }

private:
  // Memory that the kernel may use.
  struct Operand {
    std::shared_ptr<Buffer> buffer; // Null for an argument or a variable that has none.
    uint64_t address = 0;           // Of the buffer's first byte.
    Access access = Access::Read;
  };

  // Links it, but gives it no code.
  Launch(const Arguments& arguments, const Launch* previous);

  const abi::KernelAbi& abi() const { return code_.abi; }
  Device& device() const { return executable_->device(); }
  LaunchFacts facts(const Range& range) const;

  void write_field(uint32_t offset, uint64_t value);
  void hold(Operand& operand, std::shared_ptr<Buffer> buffer, bool is_only_read = false);
  void hold_svm(Operand& operand, const void* pointer, bool is_only_read = false);
  void link_argument(uint32_t index, const Arguments::Slot& slot);
  void link_variables(const Launch* previous);
  bool operands_overlap() const;
  abi::AllocationRecord record_of(const Arguments& arguments,
                                  const abi::Allocation& allocation) const;
  void list_records(const Arguments& arguments, const Launch* previous);
  void link_tables(const Arguments& arguments, const Launch* previous);
  void run_with_reports(Stream& stream) const;

  std::shared_ptr<Executable> executable_;
  const KernelCode& code_;
  Bytes block_;
  // One for each argument; if the kernel uses any, one for each variable; and the indirect ones.
  std::vector<Operand> operands_;
  size_t indirect_count_;
  uint64_t local_bytes_;
  uint64_t items_ = 0;
  std::vector<abi::FixedArgument> opaque_arguments_;
  std::vector<abi::AllocationRecord> records_;
  std::shared_ptr<const Memory> tables_;
  bool may_move_ = false;
  bool uses_svm_ = false;
  bool has_hidden_aliases_ = false;    // More may overlap than the operands' addresses show.
  std::unique_ptr<Dispatch> dispatch_; // Null for an empty range.
};

} // namespace tenon::runtime
