#include "runtime/files.h"

#include <algorithm>
#include <cerrno>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

namespace tenon::runtime {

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

void visit_names(const std::string& folder, FunctionRef<void(std::string_view)> visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (listing)
    while (const dirent* entry = readdir(listing.get()))
      visit(entry->d_name);
}

} // namespace tenon::runtime
