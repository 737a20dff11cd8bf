// A program's variables and named allocations on one device.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "link/linker.h"
#include "runtime/buffer.h"

namespace tenon::runtime {

class Variables {
public:
  Variables(Context& context, Device& device, std::span<const abi::Variable> declared);

  // Gives a named allocation its buffer, or with null takes it away.
  void bind(std::string_view name, Buffer* buffer);
  // In the ABI's order; null for a named allocation that is not bound.
  std::vector<std::shared_ptr<Buffer>> buffers() const;

private:
  std::shared_ptr<Buffer> allocate(Context& context, const abi::Variable& variable) const;
  void send(size_t variable, uint64_t offset, uint64_t size) const;

  Device& device_;
  std::span<const abi::Variable> declared_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Buffer>> buffers_;
  std::vector<Bytes> images_; // Each variable's first bytes, as they start.
  std::optional<link::Linker> linker_;
};

} // namespace tenon::runtime
