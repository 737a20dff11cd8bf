#include "cli/files.h"

#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>

#include <unistd.h>

#include "cli/failure.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to(std::string_view verb, const std::string& path, int error) {
  fail("cannot {} {}: {}", verb, path, std::strerror(error));
}

// A pipe, a device or an open descriptor, which cannot be replaced.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || path == "/dev/stdout" || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/");
}

bool write_directly(const std::string& path, const char* mode, ByteView contents) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr)
    return false;
  const bool is_whole =
      contents.empty() || std::fwrite(contents.data(), contents.size(), 1, file) == 1;
  return std::fclose(file) == 0 && is_whole;
}

} // namespace

Bytes read_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"),
                                                             std::fclose);
  if (!file)
    fail_to("read", path, errno);
  std::error_code is_unsized;
  const uint64_t size = fs::file_size(path, is_unsized);
  Bytes contents(is_unsized ? 4096 : size + 1);
  size_t used = 0;
  while ((used += std::fread(&contents[used], 1, contents.size() - used, file.get())) ==
         contents.size())
    contents.resize(2 * used);
  if (std::ferror(file.get()) != 0)
    fail_to("read", path, errno);
  contents.resize(used);
  return contents;
}

void require_writable(const std::string& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    fail_to("write", path, EISDIR);
  const fs::path folder = fs::weakly_canonical(fs::absolute(path), ignored).parent_path();
  if ((access(path.c_str(), W_OK) != 0 && errno != ENOENT) ||
      (!is_stream(path) && access(folder.c_str(), W_OK) != 0))
    fail_to("write", path, errno);
}

void write_file(const std::string& path, ByteView contents) {
  require_writable(path);
  if (is_stream(path)) {
    if (!write_directly(path, "ab", contents))
      fail_to("write", path, errno);
    return;
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  const fs::path temporary = target.parent_path() / fmt::format(".tenon-{}.tmp", getpid());
  std::error_code error;
  fs::remove(temporary, error);
  const fs::file_status old = fs::status(target, error);
  const bool is_written = write_directly(temporary, "wbx", contents);
  if (is_written && !error)
    fs::permissions(temporary, old.permissions(), error);
  if (!is_written || std::rename(temporary.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    fs::remove(temporary, error);
    fail_to("write", path, cause);
  }
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::absolute(fs::temp_directory_path() / "tenon-XXXXXX");
  if (mkdtemp(name.data()) == nullptr)
    fail_to("create", name, errno);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string extension_of(std::string_view path) {
  std::string extension = fs::path(path).extension();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

} // namespace tenon::cli
