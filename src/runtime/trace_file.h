// A JSON array on disk that any number of processes add elements to.
//
// Each process maps a stretch of the file that is filled with spaces, and writes over them. So an
// element costs no system call, and nothing is left to flush when the process ends.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "runtime/files.h"

namespace tenon::runtime {

// For one thread at a time. Its functions throw std::system_error.
class TraceFile {
public:
  // Joins those who have the file open. If nobody has, it starts afresh.
  explicit TraceFile(std::string path);
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;
  ~TraceFile();

  bool was_in_use() const { return was_in_use_; }

  // Each element has a comma before it.
  void append(std::string_view elements);

private:
  void map_more(size_t least);
  void unmap();

  std::string path_;
  Descriptor membership_;
  bool was_in_use_ = false;
  std::span<char> stretch_;
  std::span<char> room_; // What is left of it.
};

} // namespace tenon::runtime
