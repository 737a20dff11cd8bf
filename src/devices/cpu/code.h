// One variant of a kernel in executable memory, and calling it.
#pragma once

#include <string>

#include "abi/cpu_entry.h"
#include "devices/cpu/symbols.h"
#include "link/loaded_image.h"
#include "runtime/function_ref.h"
#include "support/bytes.h"

namespace tenon::devices::cpu {

class Code {
public:
  Code(const link::Image& image, const abi::CpuFootprint& footprint, const abi::KernelAbi& kernel);
  ~Code();

  const abi::CpuFootprint& footprint() const { return footprint_; }

  // What runs groups, given the first and their count.
  using GroupRunner = runtime::FunctionRef<void(uint64_t, uint64_t)>;

  // Readies this thread for the kernel: its memory, stack and floating-point modes. Then it calls
  // `body`, and leaves the thread as it found it.
  void enter(ByteView argument_block, const abi::CpuRange& range, uint64_t local_bytes,
             runtime::FunctionRef<void(GroupRunner)> body) const;

private:
  link::LoadedImage image_;
  DebuggerEntry debugger_entry_;
  bool is_known_to_perf_;
  abi::CpuEntry entry_;
  abi::CpuFootprint footprint_;
  unsigned mxcsr_;
};

} // namespace tenon::devices::cpu
