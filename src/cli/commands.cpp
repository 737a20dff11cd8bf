#include "cli/commands.h"

#include <algorithm>

namespace tenon::cli {
namespace {

constexpr Subcommand table[] = {
    {"run", run_command, "Run a kernel, with no host program"},
    {"check", check_command, "Run a program, and report its kernels' faults"},
    {"profile", profile_command, "Run a program, and show where its time went"},
    {"compile", compile_command, "Compile to a binary, PTX, SPIR-V or vISA, or explain the code"},
    {"inspect", inspect_command, "Show what is in a program, a vISA file or an Edge TPU model"},
    {"layout", layout_command, "Show where a type's fields lie, or declare it for a host"},
    {"link", link_command, "Link an Edge TPU model's instructions to addresses"},
    {"devices", devices_command, "List the devices, and say why others are missing"},
    {"cache", cache_command, "Show or clear the cache of compiled kernels"},
    {"completion", completion_command, "Print a script that completes commands in a shell"},
    {"manual", manual_command, "Print the man page"},
    {"version", version_command, "Print Tenon's version"},
};

} // namespace

Syntax Subcommand::syntax() const {
  CommandLine line(name, summary, {});
  line.only_declare();
  try {
    run(line);
  } catch (const Exit&) {
    return line.syntax();
  }
  throw std::logic_error(fmt::format("`tenon {}` parses no options", name));
}

std::span<const Subcommand> subcommands() {
  return table;
}

const Subcommand* find_subcommand(std::string_view name) {
  const auto* found = std::ranges::find(table, name, &Subcommand::name);
  return found != std::end(table) ? found : nullptr;
}

} // namespace tenon::cli
