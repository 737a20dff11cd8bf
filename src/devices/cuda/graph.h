#pragma once

#include <memory>

#include "devices/cuda/gpu.h"
#include "runtime/device.h"

namespace tenon::devices::cuda {

// A CUDA graph: one chain of nodes. Launches are replaced in place.
std::unique_ptr<runtime::Graph> create_graph(Gpu& gpu);

} // namespace tenon::devices::cuda
