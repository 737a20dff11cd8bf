// Generic pointers, for targets whose loads and stores must name an address space.
#pragma once

#include "compiler/targets/common/optimizer.h"

namespace tenon::compiler {

// Afterwards no access has a generic pointer, and there is no addrspacecast. A generic pointer that
// is left is a number that may be offset, compared and stored: a global address, or a local or
// private one (which must be below 2^32, and not 0) with a tag in its top two bits. Calls must have
// been inlined, and memory intrinsics expanded.
void resolve_generic_pointers(llvm::Function& function, Optimizer& optimizer);

} // namespace tenon::compiler
