// Makes loaded code known to gdb and to perf.
#pragma once

#include <cstdint>
#include <string_view>

#include "link/loaded_image.h"

namespace tenon::devices::cpu {

// While it lives, a debugger knows the lines and variables of a kernel that was built with -g.
class DebuggerEntry {
public:
  DebuggerEntry(const link::Image& image, const link::LoadedImage& loaded);
  ~DebuggerEntry();
  DebuggerEntry(const DebuggerEntry&) = delete;
  DebuggerEntry& operator=(const DebuggerEntry&) = delete;

  // As gdb's interface for generated code lays it out.
  struct Link {
    Link* next = nullptr;
    Link* previous = nullptr;
    const void* object = nullptr;
    uint64_t object_size = 0;
  };

private:
  Link link_;
};

// Adds the image's functions to perf's map of this process, if one is wanted. Then it returns true,
// and the code's addresses must never be used again: the map has no notion of time.
bool name_for_perf(const link::Image& image, const link::LoadedImage& loaded,
                   std::string_view kernel);

} // namespace tenon::devices::cpu
