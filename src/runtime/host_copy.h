// Moving bytes in the host's memory, on several threads. It cannot fail.
#pragma once

#include "runtime/device.h"

namespace tenon::runtime {

// Whether its rows and slices have no gaps between them.
bool is_dense(const Box& box, const abi::Extent& size);

void copy_box(const Box& to, const Box& from, const abi::Extent& size);
// The pattern's size is a power of two, at most 128, and divides `size`.
void fill_bytes(uint8_t* first, uint64_t size, ByteView pattern);

} // namespace tenon::runtime
