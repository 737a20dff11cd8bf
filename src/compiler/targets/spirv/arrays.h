// Vulkan's local and private memory is typed, and has no addresses. So its pointers become offsets,
// and the objects that one pointer may reach share an array.
#pragma once

#include "compiler/diagnostics.h"
#include "compiler/targets/common/gpu/thread.h"
#include "compiler/targets/spirv/operations.h"

namespace tenon::compiler::spirv {

struct Array {
  spv::StorageClass storage = spv::StorageClass::Function; // StorageBuffer for the metadata table.
  // Null if it is read through several views, one for each type of access.
  llvm::Type* element = nullptr;
  uint64_t bytes = 0;
  // If it goes on with the local arguments: the offset that the launch gives the first.
  std::optional<uint64_t> first_argument;
};

// Gives each access to those memories, and to the metadata table, an Operation::Element for its
// pointer. Accesses must be legal (legalize.h). The old pointers are left to die.
std::vector<Array> lower_arrays(const gpu::Thread& thread, Features features,
                                Diagnostics& diagnostics);

// The workgroup memory that they take beyond the launch's local memory.
uint64_t extra_local_bytes(llvm::ArrayRef<Array> arrays, const abi::KernelAbi& kernel);

} // namespace tenon::compiler::spirv
