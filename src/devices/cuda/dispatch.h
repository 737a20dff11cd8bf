// How a kernel's code is started: by a stream, or by the nodes of a graph.
#pragma once

#include <array>

#include "devices/cuda/gpu.h"
#include "runtime/device.h"
#include "runtime/function_ref.h"

namespace tenon::devices::cuda {

struct Grid {
  FunctionHandle function = nullptr;
  std::array<uint32_t, 3> blocks{};
  std::array<uint32_t, 3> threads{}; // Of a block.
  uint32_t shared_bytes = 0;         // Beyond what the function declares.
  ByteView parameters;               // All of them, as the function lays them out.
};

class GpuDispatch : public runtime::Dispatch {
public:
  // Calls `start` for each grid of one run, in order. The GPU is current. The functions stay
  // loaded for as long as the dispatch lives.
  virtual void for_each_grid(ByteView argument_block,
                             runtime::FunctionRef<void(const Grid&)> start) const = 0;
  // Called before it is put into a graph, which runs it often and never asks again.
  virtual void expect_many_runs() const {}

  bool is_brief() const final { return true; }   // Starting it is.
  void run(ByteView argument_block) const final; // Throws: it needs a stream.
};

} // namespace tenon::devices::cuda
