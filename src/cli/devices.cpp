#include "api/platform.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "runtime/compiler.h"

namespace tenon::cli {

int devices_command(CommandLine& line) {
  line.parse();
  const auto& devices = api::devices();
  for (size_t number = 0; number < devices.size(); ++number) {
    const runtime::DeviceInfo& info = devices[number]->info();
    const auto row = [](std::string_view name, const std::string& value) {
      fmt::print("   {:<14} {}\n", name, value);
    };
    fmt::print("{}: {}\n", number, info.name);
    row("type", info.type == CL_DEVICE_TYPE_CPU ? "CPU" : "GPU");
    row("compute units", std::to_string(info.compute_units));
    row("vectors", fmt::format("{} bits", 8 * info.vector_bytes));
    row("global memory", fmt::format("{} MiB", info.global_bytes >> 20));
    row("local memory", fmt::format("{} KiB", info.local_bytes >> 10));
    row("largest group", fmt::format("{} work-items", info.max_group_size));
  }

  const std::vector<api::MissingDevice> missing = api::missing_devices();
  if (!missing.empty())
    fmt::print("{}Not listed:\n", devices.empty() ? "" : "\n");
  for (const auto& [kind, reason] : missing)
    fmt::print("   {:<14} {}\n", kind, reason);
  if (!runtime::has_compiler())
    fmt::print("\nOnly program binaries can run, since {} is missing.\n", runtime::compiler_path());
  if (devices.empty())
    fail("there are no devices");
  return 0;
}

} // namespace tenon::cli
