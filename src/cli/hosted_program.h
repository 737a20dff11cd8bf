// The PROGRAM of `tenon check` and `tenon profile`.
#pragma once

#include <string>
#include <vector>

#include "cli/command_line.h"

namespace tenon::cli {

class HostedProgram {
public:
  // Declares it.
  explicit HostedProgram(CommandLine& line);

  bool is_given() const { return !words_.empty() || !rest_.empty(); }

  void require_runnable() const;

  // It sees only the driver that lies beside this command. Returns its status as a shell would.
  int run() const;

private:
  std::vector<std::string> words_;
  std::vector<std::string> rest_;
};

} // namespace tenon::cli
