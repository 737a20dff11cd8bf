#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/files.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

constexpr int fault_status = 3;
constexpr int signal_status = 128; // Plus the signal, as in a shell.

// Every process under the program appends a line to it for each fault.
class FaultFile {
public:
  FaultFile() {
    const int descriptor = mkstemp(path_.data());
    if (descriptor < 0)
      fail("cannot create {}: {}", path_, std::strerror(errno));
    close(descriptor);
  }
  FaultFile(const FaultFile&) = delete;
  FaultFile& operator=(const FaultFile&) = delete;
  ~FaultFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }
  size_t count() const { return std::ranges::count(read_file(path_), '\n'); }

private:
  std::string path_ = fs::absolute(fs::temp_directory_path() / "tenon-faults-XXXXXX");
};

volatile pid_t child = 0;

void pass_on(int signal, siginfo_t* info, void*) {
  if (child > 0 && info->si_code != SI_KERNEL) // The terminal signals the child itself.
    kill(child, signal);
}

int run_program(std::vector<std::string>& words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::signal(SIGCHLD, SIG_DFL);
  pid_t pid = 0;
  if (const int error =
          posix_spawnp(&pid, arguments[0], nullptr, nullptr, arguments.data(), environ))
    fail("cannot run {}: {}", words[0], std::strerror(error));
  child = pid;

  // Outlive the program, to report on it.
  struct sigaction action{};
  action.sa_sigaction = pass_on;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP})
    sigaction(signal, &action, nullptr);
  int status = 0;
  waitpid(pid, &status, 0);
  child = 0;
  if (!WIFSIGNALED(status))
    return WEXITSTATUS(status);
  fmt::print(stderr, "tenon check: {} was ended by a signal: {}\n", words[0],
             strsignal(WTERMSIG(status)));
  return signal_status + WTERMSIG(status);
}

} // namespace

int check_command(CommandLine& line) {
  bool races = false;
  std::vector<std::string> words;
  const std::vector<std::string> rest = line.take_rest();
  line.flag("--races", races, "Also find races on local memory");
  line.option("PROGRAM", words, "The program and its arguments, after --",
              rest.empty() ? Need::Required : Need::Optional);
  line.footer(fmt::format("The exit status is {} if a kernel had a fault, or else the program's.",
                          fault_status));
  line.parse();
  words.insert(words.end(), rest.begin(), rest.end());

  const fs::path driver = fs::read_symlink("/proc/self/exe").replace_filename("libtenon.so");
  if (!fs::exists(driver))
    fail("the driver is missing: {}", driver.string());
  const char* inherited = std::getenv("TENON_CHECK");
  races |= inherited != nullptr && std::string_view(inherited) == "races";
  const FaultFile faults;
  // On another driver the program would pass unchecked.
  setenv("OCL_ICD_VENDORS", driver.c_str(), 1);
  setenv("TENON_CHECK", races ? "races" : "1", 1);
  setenv("TENON_CHECK_REPORT", faults.path().c_str(), 1);

  const int status = run_program(words);
  const size_t count = faults.count();
  if (count == 0)
    return status;
  fmt::print(stderr, "tenon check: {} {} found\n", count, count == 1 ? "fault" : "faults");
  return fault_status;
}

} // namespace tenon::cli
