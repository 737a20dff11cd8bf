#include "runtime/cache.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "runtime/environment.h"

namespace tenon::cli {

int cache_command(CommandLine& line) {
  std::string action = "show";
  line.choice("ACTION", action, {"show", "clear"}, "What to do (default: show)");
  line.parse();

  const runtime::Environment& settings = runtime::environment();
  if (settings.cache_folder.empty()) {
    fmt::print("The cache is off: TENON_CACHE is 0, or there is no home folder.\n");
    return 0;
  }
  if (action == "clear")
    runtime::trim_cache(0);
  const runtime::CacheUsage usage = runtime::cache_usage();
  constexpr double mebibyte = 1 << 20;
  fmt::print("folder   {}\nentries  {}\nsize     {:.2f} MiB of {:.2f} MiB\n", settings.cache_folder,
             usage.entries, usage.bytes / mebibyte, settings.cache_bytes / mebibyte);
  if (action == "clear" && usage.entries != 0)
    fail("some entries could not be removed");
  return 0;
}

} // namespace tenon::cli
