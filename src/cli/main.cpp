#include <cstdio>
#include <exception>
#include <string_view>

#include <fmt/format.h>

#include "cli/commands.h"

namespace tenon::cli {
namespace {

struct Subcommand {
  const char* name;
  int (*run)(CommandLine&);
  const char* summary;
};

constexpr Subcommand subcommands[] = {
    {"run", run_command, "Run a kernel, with no host program"},
    {"check", check_command, "Run a program, and report its kernels' faults"},
    {"compile", compile_command, "Compile to a program binary or PTX, or explain the code"},
    {"inspect", inspect_command, "Show what is in a program or an Edge TPU model"},
    {"layout", layout_command, "Show where a type's fields lie, or declare it for a host"},
    {"link", link_command, "Link an Edge TPU model's instructions to addresses"},
    {"devices", devices_command, "List the devices"},
    {"cache", cache_command, "Show or clear the cache of compiled kernels"},
    {"version", version_command, "Print Tenon's version"},
};

void print_usage(std::FILE* stream) {
  fmt::print(stream, "Usage: tenon COMMAND [ARGUMENT...]\n\nCommands:\n");
  for (const Subcommand& subcommand : subcommands)
    fmt::print(stream, "  {:<9} {}\n", subcommand.name, subcommand.summary);
  fmt::print(stream, "\n`tenon COMMAND --help` describes one.\n");
}

int dispatch(std::string_view name, std::vector<std::string> words) {
  if (name == "--help" || name == "-h" || name == "help") {
    print_usage(stdout);
    return 0;
  }
  if (name == "--version")
    name = "version";
  for (const Subcommand& subcommand : subcommands) {
    if (name == subcommand.name) {
      CommandLine line(fmt::format("tenon {}", name), subcommand.summary, std::move(words));
      return subcommand.run(line);
    }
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
