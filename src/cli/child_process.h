#pragma once

#include <string>
#include <vector>

#include <spawn.h>

namespace tenon::cli {

// Throws the Failure that `start_child` would if there is no such program.
void require_program(const std::string& name);

// Starts the program that the first word names, from PATH. Throws a Failure if it cannot.
pid_t start_child(std::vector<std::string> words,
                  const posix_spawn_file_actions_t* actions = nullptr);

// Gives the status as waitpid does.
int wait_for(pid_t child);

} // namespace tenon::cli
