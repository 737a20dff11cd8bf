// Keeps a kernel within a thread's registers. Intel's finaliser can spill too, but then it fails
// with a message, and the kernel needs memory that its launch does not describe.
#pragma once

#include <vector>

#include "abi/visa_launch.h"
#include "compiler/targets/visa/machine.h"

namespace tenon::compiler::visa {

class Spills {
public:
  // Chooses the variables that must live in memory.
  explicit Spills(const code::Kernel& kernel);

  uint32_t bytes() const { return bytes_; } // For each thread.

  // They go at the end of the thread's part of the private scratch buffer.
  void apply(code::Kernel& kernel, const abi::VisaLaunch& launch, const Machine& machine) const;

private:
  // Of a variable that is no alias, in the order of the code.
  struct Life {
    uint32_t first = UINT32_MAX;
    uint32_t last = 0;
    double traffic = 0; // Its reads and writes, with those in loops counted many times.
    bool is_input = false;
    std::optional<uint32_t> slot;
  };

  void find_lives(const code::Kernel& kernel);

  std::vector<Life> lives_; // By id.
  uint32_t bytes_ = 0;
};

} // namespace tenon::compiler::visa
