#include <cstdio>
#include <exception>
#include <string_view>

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/progress.h"

namespace tenon::cli {
namespace {

void print_usage(std::FILE* stream) {
  fmt::print(stream, "Usage: tenon COMMAND [ARGUMENT...]\n\nCommands:\n");
  for (const Subcommand& subcommand : subcommands())
    fmt::print(stream, "  {:<11} {}\n", subcommand.name, subcommand.summary);
  fmt::print(stream, "\n`tenon COMMAND --help` describes one.\n");
}

int dispatch(std::string_view name, std::vector<std::string> words) {
  if (name == "--help" || name == "-h" || name == "help") {
    print_usage(stdout);
    return 0;
  }
  if (name == "--version")
    name = "version";
  if (const Subcommand* subcommand = find_subcommand(name)) {
    CommandLine line(fmt::format("tenon {}", name), subcommand->summary, std::move(words));
    const Progress progress;
    return subcommand->run(line);
  }
  fmt::print(stderr, "tenon: there is no command '{}'\n\n", name);
  print_usage(stderr);
  return usage_status;
}

} // namespace
} // namespace tenon::cli

int main(int argc, char** argv) {
  using namespace tenon::cli;
  if (argc < 2) {
    print_usage(stderr);
    return usage_status;
  }
  try {
    return dispatch(argv[1], {argv + 2, argv + argc});
  } catch (const Exit& exit) {
    return exit.status;
  } catch (const std::exception& error) {
    fmt::print(stderr, "tenon {}: {}\n", argv[1], error.what());
    return 1;
  }
}
