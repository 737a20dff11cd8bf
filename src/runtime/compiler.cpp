#include "runtime/compiler.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <list>
#include <thread>

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/digest.h"
#include "formats/wire.h"
#include "runtime/environment.h"
#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/process.h"
#include "runtime/thread_pool.h"
#include "runtime/threads.h"
#include "runtime/trace.h"

namespace tenon::runtime {
namespace {

namespace fs = std::filesystem;

// An idle helper holds tens of megabytes, and would stall a host that waits for all its children.
constexpr uint64_t idle_life_ns = 3'000'000'000;
constexpr uint32_t max_helpers = 8;

std::string locate_compiler() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(&idle_life_ns, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  std::error_code ignored;
  const bool is_library = object != nullptr && object->l_name[0] != '\0';
  const fs::path self = is_library ? fs::absolute(object->l_name, ignored)
                                   : fs::read_symlink("/proc/self/exe", ignored);
  const fs::path beside_link = self.parent_path() / "tenon-compiler";
  if (fs::exists(beside_link, ignored))
    return beside_link;
  return fs::canonical(self, ignored).parent_path() / "tenon-compiler";
}

// The library's name may be relative to a working folder that the host is about to leave.
[[gnu::constructor]] void locate_compiler_at_load() {
  compiler_path();
}

// The linker puts a hash of the whole program, its build id, into the first page.
std::string identify_compiler() {
  const Descriptor file(open(compiler_path().c_str(), O_RDONLY | O_CLOEXEC));
  std::array<uint8_t, 4096> page{};
  if (!file || read(file.get(), page.data(), page.size()) <= 0)
    return {};
  return formats::digest_of({page}).hex();
}

// Keeps clear of the standard descriptors, which the host may have closed, and of the helper's.
Descriptor lifted(int number) {
  Descriptor original(number);
  if (number > formats::compiler_socket)
    return original;
  return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, formats::compiler_socket + 1));
}

ino_t inode_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

pid_t spawn(int socket) {
  std::vector<char*> variables;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable)
    if (!std::string_view(*variable).starts_with("LD_PRELOAD="))
      variables.push_back(*variable);
  variables.push_back(nullptr);
  std::string path = compiler_path();
  const std::array<char*, 2> arguments{path.data(), nullptr};

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, formats::compiler_socket);
  posix_spawn_file_actions_addclosefrom_np(&files, formats::compiler_socket + 1);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  // In a process group of its own, it is spared a Ctrl-C that the host means to survive.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t pid = 0;
  const int status =
      posix_spawn(&pid, path.c_str(), &files, &attributes, arguments.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (status != 0)
    fail(CL_COMPILER_NOT_AVAILABLE, "cannot start {}: {}", path, strerrordesc_np(status));
  return pid;
}

std::string describe_end(std::optional<int> status) {
  if (!status)
    return "ended without an answer";
  if (WIFSIGNALED(*status))
    return fmt::format("was ended by signal {} ({})", WTERMSIG(*status),
                       strsignal(WTERMSIG(*status)));
  return fmt::format("ended with status {}", WEXITSTATUS(*status));
}

class Helper {
public:
  Helper() {
    // Another build's answers would be cached as this one's.
    require(identify_compiler() == compiler_identity(), CL_COMPILER_NOT_AVAILABLE,
            "tenon-compiler has been replaced or removed since this process started");
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      fail(CL_OUT_OF_RESOURCES, "cannot make a socket for the compiler: {}",
           strerrordesc_np(errno));
    socket_ = lifted(ends[0]);
    const Descriptor its_end = lifted(ends[1]);
    inode_ = inode_of(socket_.get());
    pid_ = spawn(its_end.get());
  }
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() { end(); }

  bool is_alive() const {
    pollfd hang_up{socket_.get(), POLLIN, 0};
    return owns_socket() && poll(&hang_up, 1, 0) == 0;
  }

  Bytes exchange(ByteView request) {
    if (formats::send_message(socket_.get(), request))
      if (std::optional<Bytes> reply = formats::receive_message(socket_.get()))
        return std::move(*reply);
    fail(CL_OUT_OF_RESOURCES, "the compiler {}", describe_end(end()));
  }

  pid_t pid() const { return pid_; }

  void close_socket() {
    if (!owns_socket())
      socket_.release();
    socket_ = Descriptor();
  }

private:
  // A host that turns into a daemon closes every descriptor, and the number may be in use again.
  bool owns_socket() const { return socket_ && inode_of(socket_.get()) == inode_; }

  // Returns its status, unless the host has reaped it first. We never signal a pid that may since
  // belong to another process: the end of the socket is enough.
  std::optional<int> end() {
    if (owns_socket())
      shutdown(socket_.get(), SHUT_RDWR);
    close_socket();
    int status = 0;
    pid_t reaped = -1;
    while (pid_ != 0 && (reaped = waitpid(pid_, &status, 0)) < 0 && errno == EINTR) {
    }
    pid_ = 0;
    return reaped < 0 ? std::nullopt : std::optional(status);
  }

  Descriptor socket_;
  ino_t inode_ = 0;
  pid_t pid_ = 0;
};

class HelperPool {
public:
  static HelperPool& instance() {
    static HelperPool* forking = nullptr;
    [[maybe_unused]] static const int registered = pthread_atfork(
        [] {
          HelperPool& pool = per_process<HelperPool>();
          pool.mutex_.lock();
          forking = &pool;
        },
        [] { forking->mutex_.unlock(); },
        [] {
          for (Slot& slot : forking->slots_) // The helpers stay the parent's.
            slot.helper.close_socket();
        });
    return per_process<HelperPool>();
  }

  // A helper answers even when it crashes. One that does not was killed, perhaps along with the
  // others and before it was asked, so a new one gets the request once more.
  Bytes exchange(ByteView request) {
    try {
      return exchange_once(request);
    } catch (const Error& error) {
      log(LogLevel::Info, error.what());
      retire_idle(0);
      return exchange_once(request);
    }
  }

  void retire_idle(uint64_t idle_ns) {
    std::list<Slot> retired; // Their ends are awaited without the lock.
    const std::scoped_lock lock(mutex_);
    for (auto next = slots_.begin(); next != slots_.end();)
      if (const auto slot = next++;
          slot->idle_since && (now_ns() - *slot->idle_since >= idle_ns || !slot->helper.is_alive()))
        retired.splice(retired.end(), slots_, slot);
    freed_.notify_all();
  }

private:
  struct Slot {
    Helper helper;
    std::optional<uint64_t> idle_since;
    bool was_asked = false;
  };

  Bytes exchange_once(ByteView request) {
    const auto slot = acquire();
    try {
      if (!std::exchange(slot->was_asked, true))
        log(LogLevel::Debug,
            fmt::format("started {} as process {}", compiler_path(), slot->helper.pid()));
      Bytes reply = slot->helper.exchange(request);
      const std::scoped_lock lock(mutex_);
      slot->idle_since = now_ns();
      freed_.notify_one();
      return reply;
    } catch (const std::exception&) {
      const std::scoped_lock lock(mutex_);
      slots_.erase(slot);
      freed_.notify_one();
      throw;
    }
  }

  std::list<Slot>::iterator acquire() {
    std::unique_lock lock(mutex_);
    // With two, a launch does not wait behind a hot variant that is compiled in the background.
    const size_t limit = std::clamp(thread_count(), 2U, max_helpers);
    while (true) {
      const auto idle = std::ranges::find_if(
          slots_, [](const Slot& slot) { return slot.idle_since.has_value(); });
      if (idle != slots_.end() && idle->helper.is_alive()) {
        idle->idle_since.reset();
        return idle;
      }
      if (idle != slots_.end())
        slots_.erase(idle);
      else if (slots_.size() < limit)
        break;
      else
        freed_.wait(lock);
    }
    if (!has_keeper_)
      start_thread("tenon keeper", [this] { keep(); });
    has_keeper_ = true;
    return slots_.emplace(slots_.end());
  }

  void keep() {
    while (true) {
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      retire_idle(idle_life_ns);
      const std::scoped_lock lock(mutex_);
      has_keeper_ = !slots_.empty();
      if (!has_keeper_)
        return;
    }
  }

  std::mutex mutex_;
  std::condition_variable freed_;
  std::list<Slot> slots_;
  bool has_keeper_ = false;
};

// Shows a request to the trace and to the observer.
class Announcement {
public:
  explicit Announcement(const formats::Request& request) : request_(request) { tell(false); }
  Announcement(const Announcement&) = delete;
  Announcement& operator=(const Announcement&) = delete;
  ~Announcement() {
    span_.end_request();
    tell(true);
  }

private:
  void tell(bool is_over) const {
    if (compiler_observer != nullptr)
      compiler_observer(request_, is_over);
  }

  const formats::Request& request_;
  trace::Span span_;
};

template <class Reply>
Reply ask(const formats::Request& request) {
  const Announcement announcement(request);
  try {
    return std::get<Reply>(
        formats::decode_reply(HelperPool::instance().exchange(formats::encode(request))));
  } catch (const std::runtime_error& error) {
    Reply failure;
    failure.log = fmt::format("error: {}\n", error.what());
    return failure;
  }
}

} // namespace

const std::string& compiler_path() {
  static const auto* const path = new std::string(locate_compiler());
  return *path;
}

const std::string& compiler_identity() {
  static const auto* const identity = new std::string(identify_compiler());
  return *identity;
}

formats::BuildReply ask_compiler(const formats::BuildRequest& request) {
  return ask<formats::BuildReply>(request);
}

formats::GenerateReply ask_compiler(const formats::GenerateRequest& request) {
  return ask<formats::GenerateReply>(request);
}

formats::InspectReply ask_compiler(const formats::InspectRequest& request) {
  return ask<formats::InspectReply>(request);
}

void unload_compiler() {
  HelperPool::instance().retire_idle(0);
}

} // namespace tenon::runtime
