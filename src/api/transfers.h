// Transfers between buffers, checked in the same way for queues and for command buffers.
#pragma once

#include <memory>

#include "runtime/command.h"

namespace tenon::api {

void require_inside(const runtime::Buffer& buffer, uint64_t offset, uint64_t size);

// One side of a rectangular transfer, as the application gives it.
struct Rectangle {
  const size_t* origin;
  size_t row_pitch;
  size_t slice_pitch;
};

std::unique_ptr<runtime::Command> checked_copy(runtime::Buffer& from, runtime::Buffer& to,
                                               size_t from_offset, size_t to_offset, size_t size);
std::unique_ptr<runtime::Command> checked_copy(runtime::Buffer& from, runtime::Buffer& to,
                                               const Rectangle& source, const Rectangle& target,
                                               const size_t* region);
std::unique_ptr<runtime::Command> checked_fill(runtime::Buffer& buffer, const void* pattern,
                                               size_t pattern_size, size_t offset, size_t size);

} // namespace tenon::api
