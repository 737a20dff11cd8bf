#include "runtime/process.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <vector>

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/environment.h"
#include "runtime/error.h"

namespace tenon::runtime {
namespace {

using CoreMask = std::array<cpu_set_t, max_threads / CPU_SETSIZE>;

CoreMask process_cores() {
  CoreMask mask{};
  sched_getaffinity(getpid(), sizeof mask, mask.data());
  return mask;
}

sigset_t hosts_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS})
    sigdelset(&signals, fault); // The host's crash handler should see these.
  return signals;
}

// The folders of this process's control group and its ancestors. An empty `controller` asks for
// version 2's single tree.
std::vector<std::string> control_groups(const std::string& controller) {
  const std::string table = read_file("/proc/self/cgroup").value_or("");
  const std::string root = "/sys/fs/cgroup/" + controller;
  std::vector<std::string> folders{root};
  for (size_t start = 0, end = 0; (end = table.find('\n', start)) != std::string::npos;
       start = end + 1) {
    const size_t names = table.find(':', start) + 1;
    const size_t path = table.find(':', names) + 1;
    if (fmt::format(",{},", table.substr(names, path - 1 - names)).find("," + controller + ",") ==
        std::string::npos)
      continue;
    for (std::filesystem::path group = table.substr(path, end - path); group.has_relative_path();
         group = group.parent_path())
      folders.push_back(root + group.string());
  }
  return folders;
}

// The first two numbers of a file; what is missing, "max" or -1 gives 0.
std::array<uint64_t, 2> read_limits(const std::string& path) {
  const std::string text = read_file(path).value_or("");
  char* rest = nullptr;
  const int64_t first = std::strtoll(text.c_str(), &rest, 10);
  return {static_cast<uint64_t>(std::max<int64_t>(first, 0)), std::strtoull(rest, nullptr, 10)};
}

} // namespace

SignalBlock::SignalBlock() {
  const sigset_t blocked = hosts_signals();
  pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
}

SignalBlock::~SignalBlock() {
  pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
}

void start_thread(const char* name, std::function<void()> body) {
  auto owned = std::make_unique<std::function<void()>>([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    const CoreMask mask = process_cores(); // The thread that started this one may be pinned.
    sched_setaffinity(0, sizeof mask, mask.data());
    body();
  });
  const auto run = [](void* argument) -> void* {
    (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(argument)))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const SignalBlock inherited;
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, run, owned.get());
  pthread_attr_destroy(&attributes);
  if (status != 0)
    fail(CL_OUT_OF_RESOURCES, "cannot start a thread: {}", std::generic_category().message(status));
  std::ignore = owned.release();
}

void futex_wait(const std::atomic<int32_t>& word, int32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0);
}

void futex_wake_all(const std::atomic<int32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

void SerialThread::start() {
  const std::scoped_lock lock(mutex_);
  if (!started_)
    start_thread(name_, [this] { serve(); });
  started_ = true;
}

void SerialThread::post(std::function<void()> job) {
  post_all({std::move(job)});
}

void SerialThread::post_all(Jobs jobs) {
  start();
  const std::scoped_lock lock(mutex_);
  posted_ += jobs.size();
  jobs_.splice(jobs_.end(), jobs);
  changed_.notify_all();
}

void SerialThread::catch_up(std::chrono::milliseconds patience) {
  const uint64_t goal = posted_;
  if (finished_ >= goal)
    return;
  std::unique_lock lock(mutex_);
  if (pthread_equal(thread_, pthread_self()) == 0)
    changed_.wait_for(lock, patience, [&] { return finished_ >= goal; });
}

void SerialThread::serve() {
  std::unique_lock lock(mutex_);
  thread_ = pthread_self();
  while (true) {
    changed_.wait(lock, [this] { return !jobs_.empty(); });
    auto job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    try {
      std::exchange(job, nullptr)();
    } catch (const std::exception&) {
      log_current_error();
    }
    lock.lock();
    ++finished_;
    changed_.notify_all();
  }
}

std::vector<uint32_t> allowed_cores() {
  const CoreMask mask = process_cores();
  std::vector<uint32_t> cores;
  for (uint32_t core = 0; core < max_threads; ++core)
    if (CPU_ISSET_S(core, sizeof mask, mask.data()))
      cores.push_back(core);
  return cores;
}

void pin_thread(const std::vector<uint32_t>& cores) {
  CoreMask mask{};
  for (const uint32_t core : cores)
    CPU_SET_S(core, sizeof mask, mask.data());
  sched_setaffinity(0, sizeof mask, mask.data());
}

uint32_t usable_cores() {
  const CoreMask mask = process_cores();
  uint64_t cores = std::max(1, CPU_COUNT_S(sizeof mask, mask.data()));
  const auto limit = [&](uint64_t quota, uint64_t period) {
    if (quota != 0 && period != 0)
      cores = std::min(cores, divide_up(quota, period));
  };
  for (const std::string& group : control_groups("")) {
    const auto [quota, period] = read_limits(group + "/cpu.max");
    limit(quota, period);
  }
  for (const std::string& group : control_groups("cpu"))
    limit(read_limits(group + "/cpu.cfs_quota_us")[0],
          read_limits(group + "/cpu.cfs_period_us")[0]);
  return cores;
}

uint64_t usable_memory() {
  uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const auto& [controller, file] :
       {std::pair{"", "/memory.max"}, std::pair{"memory", "/memory.limit_in_bytes"}})
    for (const std::string& group : control_groups(controller))
      if (const uint64_t limit = read_limits(group + file)[0]; limit != 0)
        bytes = std::min(bytes, limit);
  return bytes;
}

Descriptor::~Descriptor() {
  if (number_ >= 0)
    close(number_);
}

bool write_all(const Descriptor& file, ByteView bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(file.get(), bytes.data(), bytes.size());
    if (count > 0)
      bytes = bytes.subspan(count);
    else if (count == 0 || errno != EINTR)
      return false;
  }
  return true;
}

std::optional<std::string> read_file(const std::string& path) {
  return read_file(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)));
}

std::optional<std::string> read_file(const Descriptor& file) {
  if (!file)
    return std::nullopt;
  std::string text;
  for (size_t size = 0;;) {
    if (size == text.size())
      text.resize(std::max<size_t>(4096, 4 * size));
    const ssize_t count = read(file.get(), text.data() + size, text.size() - size);
    if (count == 0) {
      text.resize(size);
      return text;
    }
    if (count > 0)
      size += count;
    else if (errno != EINTR)
      return std::nullopt;
  }
}

} // namespace tenon::runtime
