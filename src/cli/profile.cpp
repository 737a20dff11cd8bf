#include <cstdlib>
#include <filesystem>

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/hosted_program.h"
#include "cli/trace_summary.h"
#include "runtime/trace_file.h"

namespace tenon::cli {

int profile_command(CommandLine& line) {
  constexpr const char* default_output = "tenon-trace.json";
  std::string output;
  std::string earlier;
  HostedProgram program(line);
  line.option("-o,--output", output,
              fmt::format("The trace, for ui.perfetto.dev (default: {})", default_output));
  line.option("--from", earlier, "Run nothing, and sum up this trace on stdout");
  line.footer("The summary goes to stderr. The exit status is the program's.");
  line.parse();

  if (!earlier.empty()) {
    if (program.is_given() || !output.empty())
      fail_usage("--from takes neither a program nor --output");
    print_trace_summary(earlier, stdout);
    return 0;
  }
  if (!program.is_given())
    fail_usage("PROGRAM or --from is required");
  if (output.empty())
    output = default_output;
  program.require_runnable(); // A typing error must not cost the earlier trace.

  // While this is open, each of the program's processes adds to the trace.
  const auto trace = about("cannot write " + output, [&] { return runtime::TraceFile(output); });
  if (trace.was_in_use())
    tell("tenon profile: {} is in use, so this run is added to another\n", output);
  setenv("TENON_TRACE", std::filesystem::absolute(output).c_str(), 1);
  const int status = program.run();
  tell("\n");
  print_trace_summary(output, stderr);
  tell("The trace is in {}; ui.perfetto.dev opens it.\n", output);
  return status;
}

} // namespace tenon::cli
