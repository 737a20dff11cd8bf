// The PTX kernel round a thread's function.
#pragma once

#include "compiler/diagnostics.h"
#include "compiler/targets/common/gpu/thread.h"

namespace tenon::compiler::ptx {

// Makes the kernel of abi/gpu_entry.h from the thread's function, moves the module to NVPTX's
// address spaces, and gives each symbol a name that no other kernel's PTX has. Returns how much
// shared memory the kernel needs beyond the launch's local memory.
uint64_t build_entry(gpu::Thread& thread, const abi::Extent& block, unsigned architecture,
                     Diagnostics& diagnostics);

} // namespace tenon::compiler::ptx
