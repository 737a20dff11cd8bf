#include "devices/cpu/symbols.h"

#include <algorithm>
#include <mutex>

#include <fcntl.h>
#include <unistd.h>

#include <fmt/format.h>

#include "link/debug_object.h"
#include "runtime/environment.h"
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

struct ListLock : std::mutex {};

void tell_debugger(JitAction action, Link& subject) {
  __jit_debug_descriptor.action = action;
  __jit_debug_descriptor.subject = &subject;
  __jit_debug_register_code();
}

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
        "{:x} {:x} {}\n",
        reinterpret_cast<uintptr_t>(loaded.segment(*symbol.segment).data() + symbol.offset),
        symbol.size, name);
  }
  // perf fixes the path. Other compilers in the process add to the same file.
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (file < 0 || write(file, lines.data(), lines.size()) != std::ssize(lines))
    runtime::log(runtime::LogLevel::Error, fmt::format("cannot write {}", path));
  if (file >= 0)
    close(file);
  return true;
}

} // namespace tenon::devices::cpu
