// Why an argument's size is not the one that the host gave.
#pragma once

#include <cstdint>
#include <string>

#include "abi/kernel_abi.h"
#include "abi/layout.h"

namespace tenon::abi {

// The whole text for CL_INVALID_ARG_SIZE, without a final newline. Its first line has the kernel,
// the argument and both sizes; the likely cause and a struct's fields follow. `rules` are those
// that the host said its value follows, if it did. Throws LayoutError if they cannot express it.
std::string explain_argument_size(const KernelAbi& kernel, uint32_t index, uint64_t given_size,
                                  Rules rules = Rules::OpenCL);

} // namespace tenon::abi
