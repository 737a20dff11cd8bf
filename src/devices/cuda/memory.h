// The CUDA driver's allocations.
#pragma once

#include "devices/cuda/gpu.h"
#include "runtime/heap.h"

namespace tenon::devices::cuda {

enum class Kind : uint8_t {
  Pinned, // The host's, and every GPU's.
  Device,
  Twin, // A GPU's, with pages of the host's at the same addresses: shared virtual memory.
};

inline runtime::Realm realm() {
  return &driver();
}

runtime::Heap::Source source_of(Gpu& gpu, Kind kind);

} // namespace tenon::devices::cuda
