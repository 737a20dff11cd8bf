// The TENON_* variables, read once.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "formats/messages.h"

namespace tenon::runtime {

enum class LogLevel : uint8_t { Off, Error, Info, Debug };

enum class Specialization : uint8_t {
  Generic, // Only the generic variant.
  Guarded, // Also those that assume small ids or no aliasing.
  Hot,     // Also those for the group size and arguments of a hot kernel.
  Eager,   // The same, but compiled at the first launch.
};

inline constexpr uint32_t max_threads = 4096;

struct Environment {
  LogLevel log = LogLevel::Off;
  Specialization specialization = Specialization::Hot;
  uint32_t threads = 0; // 0 leaves it to the machine.
  formats::CpuTarget cpu;
  formats::VisaTarget visa{"skl"};
  uint32_t unwanted_shader_features = 0; // A set of abi::shader_feature.
  formats::Settings settings;
  std::string devices;      // Kinds, with commas between them; empty for all.
  std::string cache_folder; // Absolute; empty without a cache.
  std::string fault_file;   // Gets a line for each fault that checked mode reports.
  bool names_code_for_perf = false;
  uint64_t cache_bytes = uint64_t{1} << 30;
  uint64_t most_global_bytes = UINT64_MAX; // That a device reports.
  uint64_t cpu_local_bytes = uint64_t{1} << 20;
  uint64_t printf_bytes = uint64_t{256} << 20;
};

const Environment& environment();

// Writes a line on stderr, whatever TENON_LOG says.
void tell_user(std::string_view message);

inline bool logs(LogLevel level) {
  return environment().log >= level;
}

inline void log(LogLevel level, std::string_view message) {
  if (logs(level))
    tell_user(message);
}

} // namespace tenon::runtime
