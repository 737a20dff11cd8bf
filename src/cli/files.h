// Whole files in and out. Each function throws a Failure that names the file and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "support/bytes.h"

namespace tenon::cli {

Bytes read_file(const std::string& path);

// The file is either replaced whole or left as it was.
void write_file(const std::string& path, ByteView contents);

// To find out before the work is done, not after.
void require_writable(const std::string& path);

// It is removed, with all that it holds, at the end of its life.
class ScratchFolder {
public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

private:
  std::filesystem::path path_;
};

// In lower case, with its dot.
std::string extension_of(std::string_view path);

} // namespace tenon::cli
