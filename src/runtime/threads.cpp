#include "runtime/threads.h"

#include <array>
#include <climits>
#include <memory>
#include <system_error>
#include <utility>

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

} // namespace tenon::runtime
