#include "devices/cpu/symbols.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <sstream>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "link/debug_object.h"
#include "runtime/environment.h"
#include "runtime/files.h"
#include "runtime/process.h"

using Link = tenon::devices::cpu::DebuggerEntry::Link;

// gdb finds these two in the library's symbol table, stops in the function and reads the list. They
// are not exported, so another compiler in the process keeps its own.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
enum class JitAction : uint32_t { None, Add, Remove };
struct JitDescriptor {
  uint32_t version;
  JitAction action;
  Link* subject;
  Link* first;
};
[[gnu::used]] JitDescriptor __jit_debug_descriptor{1, JitAction::None, nullptr, nullptr};
[[gnu::noinline, gnu::used]] void __jit_debug_register_code() {
  asm volatile("" ::: "memory");
}
}
// NOLINTEND(readability-identifier-naming)

namespace tenon::devices::cpu {
namespace {

constexpr int start_time_field = 22; // Of /proc/self/stat, in ticks since the boot.

struct ListLock : std::mutex {};

void tell_debugger(JitAction action, Link& subject) {
  __jit_debug_descriptor.action = action;
  __jit_debug_descriptor.subject = &subject;
  __jit_debug_register_code();
}

// In whole seconds since 1970, and rather too early than too late.
time_t process_start() {
  const std::string status = runtime::read_file("/proc/self/stat").value_or("");
  std::istringstream fields(status.substr(status.rfind(')') + 1)); // The name may have spaces.
  std::string ticks;
  for (int field = 3; field <= start_time_field; ++field)
    fields >> ticks;
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  return std::time(nullptr) - uptime.tv_sec - 2 +
         std::strtol(ticks.c_str(), nullptr, 10) / sysconf(_SC_CLK_TCK);
}

// perf fixes the path. Other compilers in the process add to the same file, so it is emptied only
// if an earlier process with our number has left it.
class PerfMap {
public:
  void add(std::string_view lines) {
    const std::scoped_lock lock(mutex_);
    const runtime::Descriptor file(
        open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600));
    struct stat status{};
    if (!is_ours_ && fstat(file.get(), &status) == 0)
      is_ours_ = status.st_mtime >= process_start() || ftruncate(file.get(), 0) == 0;
    if (!is_ours_ || !write_all(file, bytes_of(lines)))
      runtime::log(runtime::LogLevel::Error, fmt::format("cannot write {}", path_));
  }

private:
  std::mutex mutex_;
  std::string path_ = fmt::format("/tmp/perf-{}.map", getpid());
  bool is_ours_ = false;
};

} // namespace

DebuggerEntry::DebuggerEntry(const link::Image& image, const link::LoadedImage& loaded) {
  const auto object =
      std::ranges::find(image.symbols, link::debug_object_symbol, &link::Symbol::name);
  if (object == image.symbols.end())
    return;
  const std::scoped_lock lock(runtime::per_process<ListLock>());
  link_ = {__jit_debug_descriptor.first, nullptr, loaded.address_of(object->name), object->size};
  if (link_.next != nullptr)
    link_.next->previous = &link_;
  __jit_debug_descriptor.first = &link_;
  tell_debugger(JitAction::Add, link_);
}

DebuggerEntry::~DebuggerEntry() {
  if (link_.object == nullptr)
    return;
  const std::scoped_lock lock(runtime::per_process<ListLock>());
  (link_.previous != nullptr ? link_.previous->next : __jit_debug_descriptor.first) = link_.next;
  if (link_.next != nullptr)
    link_.next->previous = link_.previous;
  tell_debugger(JitAction::Remove, link_);
}

bool name_for_perf(const link::Image& image, const link::LoadedImage& loaded,
                   std::string_view kernel) {
  if (!runtime::environment().names_code_for_perf)
    return false;
  std::string lines;
  for (const link::Symbol& symbol : image.symbols) {
    if (!symbol.segment || symbol.size == 0 ||
        image.segments[*symbol.segment].access != link::Access::ReadExecute)
      continue;
    std::string name =
        symbol.name == kernel ? symbol.name : fmt::format("{} ({})", kernel, symbol.name);
    std::ranges::replace(name, '\n', ' ');
    lines += fmt::format(
        "{:x} {:x} {:<3}\n", // perf skips a line with a shorter name.
        reinterpret_cast<uintptr_t>(loaded.segment(*symbol.segment).data() + symbol.offset),
        symbol.size, name);
  }
  runtime::per_process<PerfMap>().add(lines);
  return true;
}

} // namespace tenon::devices::cpu
