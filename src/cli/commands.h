// The subcommands, one file each, listed in main.cpp. Each returns the exit status; any
// std::exception that it throws is printed and gives status 1.
#pragma once

#include "cli/command_line.h"

namespace tenon::cli {

int cache_command(CommandLine& line);
int check_command(CommandLine& line);
int compile_command(CommandLine& line);
int devices_command(CommandLine& line);
int inspect_command(CommandLine& line);
int layout_command(CommandLine& line);
int link_command(CommandLine& line);
int run_command(CommandLine& line);
int version_command(CommandLine& line);

} // namespace tenon::cli
