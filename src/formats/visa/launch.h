// Keeps a kernel's abi::VisaLaunch in the kernel itself. Intel's finaliser refuses attributes that
// it does not know, so the facts are in the names of variables (docs/visa.md lists them).
#pragma once

#include <optional>
#include <vector>

#include "abi/visa_launch.h"
#include "formats/visa/kernel.h"

namespace tenon::visa {

inline constexpr uint32_t max_constant_bytes = 1 << 20;

// Declares the inputs, and returns their variables in the order of VisaLaunch::inputs.
std::vector<uint32_t> record_launch(Kernel& kernel, const abi::VisaLaunch& launch);

// Nothing if the kernel has no such record. Throws formats::FormatError if it has a damaged one.
std::optional<abi::VisaLaunch> read_launch(const Kernel& kernel);

} // namespace tenon::visa
