#include <algorithm>
#include <cstdlib>

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/hosted_program.h"

namespace tenon::cli {
namespace {

constexpr int fault_status = 3;

} // namespace

int check_command(CommandLine& line) {
  bool races = false;
  HostedProgram program(line);
  line.flag("--races", races, "Also find races on local memory");
  line.footer(fmt::format("The exit status is {} if a kernel had a fault, or else the program's.",
                          fault_status));
  line.parse();

  const char* inherited = std::getenv("TENON_CHECK");
  races |= inherited != nullptr && std::string_view(inherited) == "races";
  // Every process under the program appends a line to it for each fault.
  const ScratchFolder folder;
  const std::string faults = folder.path() / "faults";
  write_file(faults, {});
  setenv("TENON_CHECK", races ? "races" : "1", 1);
  setenv("TENON_CHECK_REPORT", faults.c_str(), 1);

  const int status = program.run();
  const size_t count = std::ranges::count(read_file(faults), '\n');
  if (count == 0)
    return status;
  tell("tenon check: {} {} found\n", count, count == 1 ? "fault" : "faults");
  return fault_status;
}

} // namespace tenon::cli
