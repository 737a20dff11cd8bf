#pragma once

#include <span>
#include <string>

#include "support/bytes.h"

namespace tenon::devices::cuda {

// One PTX module from those that the compiler made of a program's kernels, for one architecture.
std::string join_ptx(std::span<const Bytes> kernels);

} // namespace tenon::devices::cuda
