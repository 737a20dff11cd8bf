#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include <unistd.h>

#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/files.h"
#include "cli/hosted_program.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

constexpr int fault_status = 3;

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

} // namespace

int check_command(CommandLine& line) {
  bool races = false;
  HostedProgram program(line);
  line.flag("--races", races, "Also find races on local memory");
  line.footer(fmt::format("The exit status is {} if a kernel had a fault, or else the program's.",
                          fault_status));
  line.parse();

  const char* inherited = std::getenv("TENON_CHECK");
  races |= inherited != nullptr && std::string_view(inherited) == "races";
  const FaultFile faults;
  setenv("TENON_CHECK", races ? "races" : "1", 1);
  setenv("TENON_CHECK_REPORT", faults.path().c_str(), 1);

  const int status = program.run();
  const size_t count = faults.count();
  if (count == 0)
    return status;
  fmt::print(stderr, "tenon check: {} {} found\n", count, count == 1 ? "fault" : "faults");
  return fault_status;
}

} // namespace tenon::cli
