// What a launch tells the user: printf's output and checked mode's faults.
#pragma once

#include <memory>

#include "runtime/executable.h"

namespace tenon::runtime {

class PrintfBuffers {
public:
  explicit PrintfBuffers(Device& device);

  const Memory& data() const { return *data_; }
  const Memory& index() const { return *index_; }

  // Writes the calls to stdout, and on stderr how many were lost.
  void print(const KernelCode& kernel) const;

private:
  Device& device_;
  std::unique_ptr<Memory> data_;
  std::unique_ptr<Memory> index_;
};

class FaultBuffer {
public:
  explicit FaultBuffer(Device& device);

  const Memory& memory() const { return *memory_; }

  // Describes on stderr each fault that is new for this kernel. Throws if there was any at all.
  void report(Executable& executable, const KernelCode& kernel) const;

private:
  Device& device_;
  std::unique_ptr<Memory> memory_;
};

} // namespace tenon::runtime
