// The subcommands, one file each, listed in commands.cpp. Each returns the exit status; any
// std::exception that it throws is printed and gives status 1.
#pragma once

#include <span>

#include "cli/command_line.h"

namespace tenon::cli {

int cache_command(CommandLine& line);
int check_command(CommandLine& line);
int compile_command(CommandLine& line);
int completion_command(CommandLine& line);
int devices_command(CommandLine& line);
int inspect_command(CommandLine& line);
int layout_command(CommandLine& line);
int link_command(CommandLine& line);
int manual_command(CommandLine& line);
int profile_command(CommandLine& line);
int run_command(CommandLine& line);
int version_command(CommandLine& line);

struct Subcommand {
  const char* name;
  int (*run)(CommandLine&);
  const char* summary;

  // It runs only as far as its call of parse().
  Syntax syntax() const;
};

std::span<const Subcommand> subcommands();
// Null if there is none.
const Subcommand* find_subcommand(std::string_view name);

} // namespace tenon::cli
