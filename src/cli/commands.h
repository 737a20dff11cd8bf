// The subcommands, one file each, listed in main.cpp. Each returns the exit status; any
// std::exception that it throws is printed and gives status 1.
#pragma once

#include "cli/command_line.h"

namespace tenon::cli {

int version_command(CommandLine& line);

} // namespace tenon::cli
