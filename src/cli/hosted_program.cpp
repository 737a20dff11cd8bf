#include "cli/hosted_program.h"

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include <sys/wait.h>

#include "cli/child_process.h"
#include "cli/failure.h"
#include "cli/files.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

constexpr int signal_status = 128; // Plus the signal, as in a shell.

volatile pid_t child = 0;

void pass_on(int signal, siginfo_t* info, void*) {
  if (child > 0 && info->si_code != SI_KERNEL) // The terminal signals the child itself.
    kill(child, signal);
}

int spawn_and_wait(const std::vector<std::string>& words) {
  child = start_child(words);

  // Outlive the program, to report on it.
  struct sigaction action{};
  action.sa_sigaction = pass_on;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP})
    sigaction(signal, &action, nullptr);
  const int status = wait_for(child);
  child = 0;
  if (!WIFSIGNALED(status))
    return WEXITSTATUS(status);
  tell("tenon: {} was ended by a signal: {}\n", words[0], strsignal(WTERMSIG(status)));
  return signal_status + WTERMSIG(status);
}

} // namespace

HostedProgram::HostedProgram(CommandLine& line) : rest_(line.take_rest()) {
  line.option("PROGRAM", words_, "The program and its arguments, after --");
}

void HostedProgram::require_runnable() const {
  if (!is_given())
    fail_usage("PROGRAM is required");
  require_program((words_.empty() ? rest_ : words_).front());
}

int HostedProgram::run() const {
  require_runnable();
  const fs::path driver = fs::read_symlink("/proc/self/exe").replace_filename("libtenon.so");
  if (!fs::exists(driver))
    fail("the driver is missing: {}", driver.string());
  // Every loader takes a folder of .icd files. PyOpenCL's own then reads its folder too, where the
  // wheel has registered this same driver, so that one is given the library itself.
  const ScratchFolder vendors;
  write_file(vendors.path() / "tenon.icd", bytes_of(driver.string() + '\n'));
  const bool is_wheel = fs::exists(driver.parent_path() / "../../pyopencl/.libs/tenon.icd");
  setenv("OCL_ICD_VENDORS", (is_wheel ? driver : vendors.path() / "").c_str(), 1);
  unsetenv("OCL_ICD_FILENAMES");
  std::vector<std::string> words = words_;
  words.insert(words.end(), rest_.begin(), rest_.end());
  return spawn_and_wait(words);
}

} // namespace tenon::cli
