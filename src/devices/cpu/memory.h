// Buffers in the host's memory.
#pragma once

#include <cstdint>
#include <memory>

#include "runtime/device.h"

namespace tenon::devices::cpu {

// Anonymous pages, which cost nothing until they are touched.
class Pages final : public runtime::Memory {
public:
  explicit Pages(uint64_t size);
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() override;

  uint8_t* data() const override { return data_; }
  uint64_t size() const { return size_; }

private:
  uint8_t* data_;
  uint64_t size_;
};

inline constexpr uint64_t page_size = 4096;

std::unique_ptr<runtime::Memory> allocate_memory(uint64_t size);

} // namespace tenon::devices::cpu
