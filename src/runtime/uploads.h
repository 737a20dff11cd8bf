// Small tables that kernels only read, in a device's memory.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "runtime/device.h"

namespace tenon::runtime {

// Sending a table to a GPU takes longer than a launch, so the latest are kept. Thread-safe.
class Uploads {
public:
  explicit Uploads(Device& device) : device_(device) {}

  std::shared_ptr<const Memory> upload(Bytes table);

private:
  struct Kept {
    Bytes table;
    std::shared_ptr<const Memory> memory;
  };

  Device& device_;
  std::mutex mutex_;
  std::list<Kept> kept_; // The latest first.
};

} // namespace tenon::runtime
