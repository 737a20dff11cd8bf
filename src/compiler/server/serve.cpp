#include "compiler/server/serve.h"

#include <atomic>
#include <csignal>
#include <new>

#include <malloc.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <fmt/format.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/thread.h>

#include "compiler/server/answer.h"
#include "formats/wire.h"

namespace tenon::compiler {
namespace {

// Failures for one kind of request, encoded beforehand: a signal handler cannot allocate.
struct LastWords {
  formats::Reply blank;
  Bytes crashed = saying("the compiler crashed; the program may be nested too deeply");
  Bytes out_of_time = saying(fmt::format("compiling took more than {} seconds", cpu_seconds_limit));
  Bytes out_of_memory = saying(
      fmt::format("the compiler ran out of memory; its limit is {} GiB", memory_limit >> 30));

  Bytes saying(const std::string& message) const {
    formats::Reply reply = blank;
    std::visit([&](auto& specific) { specific.log = "error: " + message + "\n"; }, reply);
    return formats::encode(reply);
  }
};

// Set while a request waits for its reply. Whoever takes it sends that reply.
std::atomic<const LastWords*> unanswered = nullptr;

void set_time_limit(unsigned seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

// The socket survives an exec, so the driver sees only a failed request.
template <class Choose>
[[noreturn]] void fail_and_restart(const Choose& choose_reply) {
  set_time_limit(0);
  const LastWords* words = unanswered.exchange(nullptr);
  if (words != nullptr && formats::send_message(formats::compiler_socket, choose_reply(*words)))
    execl("/proc/self/exe", "tenon-compiler", nullptr);
  _exit(EXIT_FAILURE);
}

void on_signal(int signal) {
  fail_and_restart([&](const LastWords& words) -> const Bytes& {
    return signal == SIGPROF ? words.out_of_time : words.crashed;
  });
}

void on_out_of_memory() {
  fail_and_restart([](const LastWords& words) -> const Bytes& { return words.out_of_memory; });
}

void on_fatal_error(void*, const char* reason, bool) {
  fail_and_restart([&](const LastWords& words) { return words.saying(reason); });
}

void catch_failures() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF})
    sigaction(signal, &action, nullptr);
  // A restart from a handler leaves its signal blocked.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);

  std::set_new_handler(on_out_of_memory);
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { on_out_of_memory(); });
  llvm::install_fatal_error_handler(on_fatal_error);
}

void limit_memory() {
#if !LLVM_ADDRESS_SANITIZER_BUILD && !LLVM_THREAD_SANITIZER_BUILD // They reserve terabytes.
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, memory_limit + stack_limit);
  setrlimit(RLIMIT_DATA, &limit);
#endif
  // One heap that grows in large steps, and keeps its pages from one small request to the next.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_TOP_PAD, 16 << 20);
  mallopt(M_MMAP_THRESHOLD, 16 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

void answer_message(ByteView message) {
  // In the order of formats::Request.
  static const std::array<LastWords, std::variant_size_v<formats::Request>> last_words{
      {{formats::BuildReply()}, {formats::GenerateReply()}, {formats::InspectReply()}}};

  formats::Request request;
  try {
    request = formats::decode_request(message);
  } catch (const formats::FormatError& error) {
    formats::send_message(formats::compiler_socket, last_words.front().saying(error.what()));
    return;
  }
  unanswered = &last_words[request.index()];
  set_time_limit(cpu_seconds_limit);
  llvm::LLVMContext context; // Destroyed after the reply has left.
  const Bytes reply = formats::encode(answer(request, context));
  set_time_limit(0);
  if (unanswered.exchange(nullptr) != nullptr)
    formats::send_message(formats::compiler_socket, reply);
}

void answer_messages() {
  // So that the handler can run when this thread's stack has overflowed.
  static std::array<char, 64 << 10> signal_stack;
  const stack_t stack{.ss_sp = signal_stack.data(), .ss_size = signal_stack.size()};
  sigaltstack(&stack, nullptr);
  while (const std::optional<Bytes> message = formats::receive_message(formats::compiler_socket))
    answer_message(*message);
  _exit(EXIT_SUCCESS);
}

} // namespace

void serve() {
  limit_memory();
  catch_failures();
  llvm::thread(std::optional<unsigned>(stack_limit), answer_messages).detach();
  // If the host goes in the middle of a request, nobody wants its result.
  pollfd hang_up{.fd = formats::compiler_socket};
  while (poll(&hang_up, 1, -1) < 0) {
  }
  _exit(EXIT_SUCCESS);
}

} // namespace tenon::compiler
