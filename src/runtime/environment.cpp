#include "runtime/environment.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <initializer_list>
#include <limits>
#include <sstream>

#include <fmt/format.h>

#include "formats/shader.h"

namespace tenon::runtime {
namespace {

std::string_view text(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

template <class T>
void read_choice(const char* name, T& result,
                 std::initializer_list<std::pair<std::string_view, T>> choices) {
  const std::string_view value = text(name);
  if (value.empty())
    return;
  std::string known;
  for (const auto& [word, meaning] : choices) {
    if (word == value) {
      result = meaning;
      return;
    }
    known += fmt::format("{}{}", known.empty() ? "" : ", ", word);
  }
  tell_user(fmt::format("ignoring {}={}: it must be one of {}", name, value, known));
}

void read_flag(const char* name, bool& result) {
  read_choice(name, result, {{"0", false}, {"1", true}});
}

// A number from `least` to `most`, which may end in K, M or G.
template <class T>
void read_number(const char* name, T& result, uint64_t most, uint64_t least = 1) {
  const std::string_view value = text(name);
  if (value.empty())
    return;
  const size_t unit = std::string_view("KMG").find(value.back());
  const unsigned shift = unit == std::string_view::npos ? 0 : 10 * (unit + 1);
  const char* last = value.data() + value.size() - (shift != 0 ? 1 : 0);
  uint64_t number = 0;
  if (std::from_chars(value.data(), last, number).ptr == last && number <= most >> shift &&
      number << shift >= least)
    result = static_cast<T>(number << shift);
  else
    tell_user(
        fmt::format("ignoring {}={}: it must be a number from {} to {}", name, value, least, most));
}

// Names with commas between them, each of which sets the bit of its place in `known`.
void read_set(const char* name, uint32_t& result, std::span<const std::string_view> known) {
  std::istringstream list{std::string(text(name))};
  for (std::string word; std::getline(list >> std::ws, word, ',');)
    if (const auto found = std::ranges::find(known, word); found != known.end())
      result |= 1U << (found - known.begin());
    else
      tell_user(fmt::format("ignoring '{}' in {}: it must be one of {}", word, name,
                            fmt::join(known, ", ")));
}

// The host may change its working folder later.
std::string absolute(std::string_view path) {
  std::error_code ignored;
  return path.empty() ? "" : std::filesystem::absolute(path, ignored).string();
}

std::string cache_folder() {
  bool enabled = true;
  read_flag("TENON_CACHE", enabled);
  if (!enabled)
    return {};
  if (const auto chosen = text("TENON_CACHE_DIR"); !chosen.empty())
    return absolute(chosen);
  if (const auto base = text("XDG_CACHE_HOME"); base.starts_with('/'))
    return fmt::format("{}/tenon", base);
  if (const auto home = text("HOME"); home.starts_with('/'))
    return fmt::format("{}/.cache/tenon", home);
  return {};
}

Environment read_environment() {
  using formats::CheckLevel;
  Environment result;
  read_choice("TENON_LOG", result.log,
              {{"0", LogLevel::Off},
               {"1", LogLevel::Error},
               {"error", LogLevel::Error},
               {"info", LogLevel::Info},
               {"debug", LogLevel::Debug}});
  read_choice("TENON_SPECIALIZE", result.specialization,
              {{"generic", Specialization::Generic},
               {"0", Specialization::Guarded},
               {"1", Specialization::Hot},
               {"eager", Specialization::Eager}});
  read_choice("TENON_CHECK", result.settings.check,
              {{"0", CheckLevel::Off}, {"1", CheckLevel::Bounds}, {"races", CheckLevel::Races}});
  result.names_code_for_perf = !text("PERF_BUILDID_DIR").empty(); // perf sets it for its command.
  read_flag("TENON_PERF", result.names_code_for_perf);
  read_flag("TENON_VERIFY", result.settings.verify);
  read_flag("TENON_DUMP", result.settings.dump);
  read_number("TENON_THREADS", result.threads, max_threads);
  read_number("TENON_WIDTH", result.cpu.width, 1024);
  read_number("TENON_CACHE_SIZE", result.cache_bytes, std::numeric_limits<int64_t>::max());
  read_number("TENON_PRINTF_SIZE", result.printf_bytes, uint64_t{2} << 30);
  // The least values are those that OpenCL demands of a device.
  read_number("TENON_MEMORY", result.most_global_bytes, std::numeric_limits<int64_t>::max(),
              64 << 20);
  read_number("TENON_CPU_LOCAL_MEMORY", result.cpu_local_bytes, 256 << 20, 32 << 10);
  read_choice<std::string>("TENON_VISA_ARCH", result.visa.architecture,
                           {{"skl", "skl"}, {"tgllp", "tgllp"}});
  read_choice("TENON_VISA_ADDRESSING", result.visa.uses_binding_table,
              {{"a64", false}, {"bti", true}});
  read_choice("TENON_VISA_SIMD", result.visa.width, {{"8", 8U}, {"16", 16U}});
  read_set("TENON_VULKAN_WITHOUT", result.unwanted_shader_features, formats::shader_feature_names);
  result.cpu.name = text("TENON_CPU");
  result.devices = text("TENON_DEVICES");
  result.cache_folder = cache_folder();
  result.fault_file = absolute(text("TENON_CHECK_REPORT"));
  return result;
}

} // namespace

const Environment& environment() {
  static const auto* const instance = new Environment(read_environment());
  return *instance;
}

void tell_user(std::string_view message) {
  const std::string line = fmt::format("tenon: {}\n", message);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

} // namespace tenon::runtime
