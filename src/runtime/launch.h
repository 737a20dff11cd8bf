#pragma once

#include <memory>
#include <vector>

#include "abi/records.h"
#include "runtime/command.h"
#include "runtime/kernel.h"

namespace tenon::runtime {

// A kernel, its arguments and a range: checked, linked and ready to run any number of times.
class Launch final : public Command {
public:
  // An update of `previous` keeps its variables, and the shapes of the buffers that stay.
  Launch(Arguments arguments, const Range& range, const Launch* previous = nullptr);

  bool is_brief() const override { return !dispatch_ || dispatch_->is_brief(); }
  void run() const override;

private:
  const abi::KernelAbi& abi() const { return arguments_.code().abi; }
  Device& device() const { return arguments_.executable().context().device(); }

  void check_group(const Range& range) const;
  void hold_buffers();
  uint64_t place_local_arguments();
  bool link_variables(const Launch* previous);
  bool buffers_overlap() const;
  abi::AllocationRecord record_of(const abi::Allocation& allocation) const;
  void link_metadata(const Launch* previous);
  void run_with_reports() const;

  Arguments arguments_;
  // One for each argument, and then, if the kernel uses any, one for each variable; or null.
  std::vector<std::shared_ptr<Buffer>> buffers_;
  std::vector<abi::AllocationRecord> records_;
  std::unique_ptr<Memory> metadata_;
  bool has_reports_ = false;
  std::unique_ptr<Dispatch> dispatch_; // Null for an empty range.
};

} // namespace tenon::runtime
