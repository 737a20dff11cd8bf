// The one allocator of binding slots and argument-block offsets.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "abi/kernel_abi.h"

namespace tenon::abi {

// What a target offers to one kernel. The defaults are the CPU's.
struct BindingLimits {
  uint32_t slot_count = 1U << 16;       // Slots are numbered from 0 to one below this.
  std::vector<uint32_t> reserved_slots; // The target's own.
  uint32_t block_size = 1U << 24;
};

// Given the kernel's name and its arguments' names, kinds and types, fills in each argument's
// `offset` and `size`, `bindings` and `block_size`. Buffers and images get the first slots, in
// order, then come the `internal` resources that the kernel uses, in the order of Resource, and
// last its `variables` (indices into ProgramAbi::variables).
//
// Returns the text of a build error, which names the kernel, if something does not fit; the kernel
// is then unchanged. Throws nothing.
[[nodiscard]] std::optional<std::string> assign_bindings(KernelAbi& kernel,
                                                         std::span<const Resource> internal,
                                                         const BindingLimits& limits = {},
                                                         std::span<const uint32_t> variables = {});

// An internal resource's binding; null if the kernel does not use it.
const Binding* find_binding(const KernelAbi& kernel, Resource resource);

// "argument", "printf_data"
std::string_view name_of(Resource resource);
// "value", "buffer"
std::string_view name_of(ArgumentKind kind);

} // namespace tenon::abi
