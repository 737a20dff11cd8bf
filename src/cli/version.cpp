#include <fmt/format.h>

#include "cli/commands.h"

namespace tenon::cli {

int version_command(CommandLine& line) {
  line.parse();
  fmt::print("tenon {}\n", TENON_VERSION);
  return 0;
}

} // namespace tenon::cli
