// Entry points and their execution modes, as kernels with signatures.
#pragma once

#include "compiler/spirv_reader/lines.h"
#include "compiler/spirv_reader/reader.h"

namespace tenon::compiler::spirv_reader {

// Adds a kernel that calls the entry point's function, as Clang does. `modes` are the function's
// OpExecutionModes.
void add_kernel(Reader& r, Lines& lines, const Operation& entry_point,
                llvm::ArrayRef<const Operation*> modes);

} // namespace tenon::compiler::spirv_reader
