#pragma once

#include <thread>

namespace tenon::cli {

// While it lives, a line on stderr says what the compiler is doing, if stderr is a terminal and
// the wait is long. The line is gone whenever the compiler has answered, so output never meets it.
class Progress {
public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Nothing more is shown.
  static void stop();

private:
  std::thread ticker_;
};

} // namespace tenon::cli
