#include <cerrno>
#include <cstdio>
#include <cstring>
#include <exception>
#include <string_view>

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/progress.h"

namespace tenon::cli {
namespace {

std::string usage() {
  std::string text = "Usage: tenon COMMAND [ARGUMENT...]\n\nCommands:\n";
  for (const Subcommand& subcommand : subcommands())
    text += fmt::format("  {:<11} {}\n", subcommand.name, subcommand.summary);
  return text + "\n`tenon COMMAND --help` describes one.\n";
}

int dispatch(std::string_view name, std::vector<std::string> words) {
  if (name == "--help" || name == "-h" || name == "help") {
    fmt::print("{}", usage());
    return 0;
  }
  if (name == "--version")
    name = "version";
  if (const Subcommand* subcommand = find_subcommand(name)) {
    CommandLine line(fmt::format("tenon {}", name), subcommand->summary, std::move(words));
    const Progress progress;
    return subcommand->run(line);
  }
  tell("tenon: there is no command '{}'\n\n{}", name, usage());
  return usage_status;
}

// A header or a report that was redirected to a full disk must not pass for a whole one.
void finish_output() {
  if (std::fflush(stdout) != 0)
    fail("cannot write the output: {}", std::strerror(errno));
  if (std::ferror(stdout) != 0)
    fail("cannot write all of the output");
}

} // namespace
} // namespace tenon::cli

int main(int argc, char** argv) {
  using namespace tenon::cli;
  if (argc < 2) {
    tell("{}", usage());
    return usage_status;
  }
  try {
    const int status = dispatch(argv[1], {argv + 2, argv + argc});
    finish_output();
    return status;
  } catch (const Exit& exit) {
    return exit.status;
  } catch (const std::exception& error) {
    tell("tenon {}: {}\n", argv[1], error.what());
    return 1;
  }
}
