#include "cli/child_process.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include <sys/wait.h>
#include <unistd.h>

#include "cli/failure.h"
#include "cli/text.h"

namespace tenon::cli {

void require_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  const bool is_path = name.find('/') != std::string::npos;
  int error = ENOENT;
  for (const std::string& folder : split(is_path ? "." : path ? path : "/bin:/usr/bin", ':')) {
    if (access((std::filesystem::path(folder) / name).c_str(), X_OK) == 0)
      return;
    error = errno == EACCES ? errno : error;
  }
  fail("cannot run {}: {}", name, std::strerror(error));
}

pid_t start_child(std::vector<std::string> words, const posix_spawn_file_actions_t* actions) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::signal(SIGCHLD, SIG_DFL); // If our parent ignored it, the child's status would be lost.
  pid_t child = 0;
  if (const int error =
          posix_spawnp(&child, arguments[0], actions, nullptr, arguments.data(), environ))
    fail("cannot run {}: {}", words[0], std::strerror(error));
  return child;
}

int wait_for(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

} // namespace tenon::cli
