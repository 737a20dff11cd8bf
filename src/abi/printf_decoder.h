// Turns what a launch left in the printf buffers (records.h) into text, for every device.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "abi/kernel_abi.h"
#include "abi/printf_format.h"
#include "support/bytes.h"

namespace tenon::abi {

struct PrintfTally {
  uint64_t printed = 0;
  uint64_t lost = 0;    // Calls that did not fit the buffers.
  uint64_t damaged = 0; // Entries that make no sense: a stray store has hit the buffers.
};

// Parses a kernel's formats once. Any number of threads may use it.
class PrintfDecoder {
public:
  explicit PrintfDecoder(std::span<const PrintfCall> calls);

  // `data` and `index` are the two whole resources, headers included; nothing in them is trusted.
  // The text comes in work-item order, in blocks that each end where a call's output ends. It does
  // not depend on the host's locale or floating-point modes.
  PrintfTally decode(ByteView data, ByteView index,
                     const std::function<void(std::string_view)>& write) const;

private:
  struct Call {
    PrintfFormat format;
    std::vector<PrintfArgument> arguments;
  };

  std::vector<Call> calls_;
};

} // namespace tenon::abi
