#include "runtime/trace_file.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tenon::runtime {
namespace {

constexpr uint64_t page_bytes = 4096;
constexpr uint64_t stretch_bytes = uint64_t{64} << 10;

constexpr std::string_view opening =
    R"([{"ph":"M","name":"tenon","pid":0,"tid":0,"args":{"version":")" TENON_VERSION R"("}})";
constexpr std::string_view closing = "\n]\n";

// Locks on two bytes of the file stand for these.
enum class Lock : uint8_t { Growth, Membership };

void check(bool has_worked, int error = 0) {
  if (!has_worked)
    throw std::system_error(error != 0 ? error : errno, std::generic_category());
}

bool set_lock(const Descriptor& file, Lock which, short type, int command = F_OFD_SETLKW) {
  const flock range{type, SEEK_SET, static_cast<off_t>(which), 1};
  while (fcntl(file.get(), command, &range) != 0)
    if (errno != EINTR)
      return false;
  return true;
}

// Closing the file would not be enough: a mapping keeps its locks, and so does a fork's child.
class GrowthLock {
public:
  explicit GrowthLock(const Descriptor& file) : file_(file) {
    check(file && set_lock(file, Lock::Growth, F_WRLCK));
  }
  GrowthLock(const GrowthLock&) = delete;
  GrowthLock& operator=(const GrowthLock&) = delete;
  ~GrowthLock() { set_lock(file_, Lock::Growth, F_UNLCK); }

private:
  const Descriptor& file_;
};

// Writes `first`, spaces and the closing bracket, from `start` to `end`.
void write_stretch(const Descriptor& file, uint64_t start, uint64_t end, std::string_view first) {
  rlimit limit{};
  check(getrlimit(RLIMIT_FSIZE, &limit) != 0 || end <= limit.rlim_cur, EFBIG); // Or SIGXFSZ.
  std::string text(first);
  text.resize(end - start - closing.size(), ' ');
  text += closing;
  check(lseek(file.get(), static_cast<off_t>(start), SEEK_SET) >= 0 &&
        write_all(file, bytes_of(text)));
}

} // namespace

TraceFile::TraceFile(std::string path)
    : path_(std::move(path)), membership_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  check(static_cast<bool>(membership_));
  if (membership_.get() <= STDERR_FILENO) // The host has closed it, and may still print to it.
    membership_ = Descriptor(fcntl(membership_.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  const GrowthLock lock(membership_);
  check(lseek(membership_.get(), 0, SEEK_SET) == 0);
  was_in_use_ = !set_lock(membership_, Lock::Membership, F_WRLCK, F_OFD_SETLK);
  if (!was_in_use_) {
    check(ftruncate(membership_.get(), 0) == 0);
    write_stretch(membership_, 0, page_bytes, opening);
  }
  check(set_lock(membership_, Lock::Membership, F_RDLCK));
}

TraceFile::~TraceFile() {
  unmap();
}

void TraceFile::append(std::string_view elements) {
  if (elements.size() > room_.size())
    map_more(elements.size());
  std::ranges::copy(elements, room_.begin());
  room_ = room_.subspan(elements.size());
}

void TraceFile::map_more(size_t least) {
  // By its name, since the host may have closed our descriptor and used its number again.
  const Descriptor file(open(path_.c_str(), O_RDWR | O_CLOEXEC));
  const GrowthLock lock(file);
  const off_t start = lseek(file.get(), 0, SEEK_END);
  check(start > 0 && start % page_bytes == 0, ESTALE);
  const uint64_t size = round_up(least + closing.size(), stretch_bytes);
  try {
    write_stretch(file, start - closing.size(), start + size, "");
  } catch (const std::system_error&) {
    check(ftruncate(file.get(), start) == 0);
    write_stretch(file, start - closing.size(), start, "");
    throw;
  }
  void* first = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), start);
  check(first != MAP_FAILED);
  unmap();
  stretch_ = {static_cast<char*>(first), size};
  room_ = stretch_.first(size - closing.size());
}

void TraceFile::unmap() {
  if (!stretch_.empty())
    munmap(stretch_.data(), stretch_.size());
}

} // namespace tenon::runtime
