// Does for the simulator what Intel's driver does for a GPU: fills the threads' payloads, binds
// surfaces and starts the work-groups (abi/visa_launch.h).
#pragma once

#include <memory>

#include "abi/visa_launch.h"
#include "devices/visa/simulator/code.h"
#include "runtime/device.h"

namespace tenon::devices::visa {

// Everything here throws a Fault if the kernel is at fault. Thread-safe.
class Launcher {
public:
  // `abi` says where the argument block holds each input, and must outlive the launcher.
  Launcher(isa::Kernel kernel, abi::VisaLaunch contract, const abi::KernelAbi& abi,
           bool has_64_bit_arithmetic);

  // The shared local memory of a launch for which the runtime counts `local_bytes`.
  uint64_t slm_bytes(uint64_t local_bytes) const;

  // The range has a group size, and its numbers have 32 bits. Addresses in the block are those of
  // allocate_memory().
  void run(const runtime::Range& range, ByteView argument_block, uint64_t local_bytes) const;

private:
  class Worker;

  // By this much the kernel's own local memory pushes the local arguments up.
  uint64_t local_shift() const;

  Code code_;
  abi::VisaLaunch contract_;
  const abi::KernelAbi& abi_;
  std::unique_ptr<runtime::Memory> constants_;
};

} // namespace tenon::devices::visa
