#include "cli/progress.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/text.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"
#include "runtime/process.h"
#include "runtime/threads.h"

namespace tenon::cli {
namespace {

using namespace std::chrono_literals;

constexpr double patience_seconds = 0.5;
constexpr std::string_view erase_line = "\r\x1b[K";

std::string activity_of(const formats::Request& request) {
  if (const auto* generate = std::get_if<formats::GenerateRequest>(&request))
    return "generating code for " + printable(generate->kernel.name);
  const auto* build = std::get_if<formats::BuildRequest>(&request);
  if (build == nullptr || build->sources.empty())
    return "building";
  return fmt::format("building {}{}", printable(build->sources.front().name),
                     build->sources.size() > 1 ? " and others" : "");
}

// A line that wraps could not be erased.
size_t usable_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col - 1 : 79;
}

class StatusLine {
public:
  void observe(const formats::Request& request, bool is_over) {
    const std::scoped_lock lock(mutex_);
    if (is_over) {
      std::erase(pending_, &request);
      kernels_done_ += std::holds_alternative<formats::GenerateRequest>(request) ? 1 : 0;
    } else {
      pending_.push_back(&request);
      start_ = start_ != 0 ? start_ : runtime::now_ns();
    }
    draw();
  }

  void tick_until_stopped() {
    std::unique_lock lock(mutex_);
    while (!stopped_.wait_for(lock, 100ms, [this] { return is_stopped_; }))
      draw();
  }

  void stop() {
    const std::scoped_lock lock(mutex_);
    is_stopped_ = true;
    draw();
    stopped_.notify_all();
  }

private:
  void draw() {
    const double seconds = static_cast<double>(runtime::now_ns() - start_) / 1e9;
    std::string line;
    if (!is_stopped_ && !pending_.empty() && seconds >= patience_seconds) {
      const std::string done = kernels_done_ != 0 ? fmt::format(", {} done", kernels_done_) : "";
      line = fmt::format("[{:.1f} s{}] {}", seconds, done, activity_of(*pending_.front()));
    }
    if (!line.empty() || is_shown_)
      std::fputs(fmt::format("{}{:.{}}", erase_line, line, usable_columns()).c_str(), stderr);
    is_shown_ = !line.empty();
  }

  std::mutex mutex_;
  std::condition_variable stopped_;
  std::vector<const formats::Request*> pending_;
  uint64_t start_ = 0;
  uint64_t kernels_done_ = 0;
  bool is_shown_ = false;
  bool is_stopped_ = false;
};

StatusLine& status_line() {
  return runtime::per_process<StatusLine>();
}

} // namespace

// It does not ask runtime::environment(), since the command may yet set variables.
Progress::Progress() {
  const char* terminal = std::getenv("TERM");
  if (isatty(STDERR_FILENO) == 0 || terminal == nullptr || std::string_view(terminal) == "dumb")
    return;
  runtime::compiler_observer = [](const formats::Request& request, bool is_over) {
    if (!runtime::logs(runtime::LogLevel::Info) && !runtime::environment().settings.dump)
      status_line().observe(request, is_over);
  };
  const runtime::SignalBlock signals_are_for_the_command;
  ticker_ = std::thread([] { status_line().tick_until_stopped(); });
}

Progress::~Progress() {
  stop();
  if (ticker_.joinable())
    ticker_.join();
}

void Progress::stop() {
  status_line().stop();
}

} // namespace tenon::cli
