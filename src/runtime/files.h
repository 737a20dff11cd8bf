// Reading and writing files, through descriptors that close themselves.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "runtime/function_ref.h"
#include "support/bytes.h"

namespace tenon::runtime {

class Descriptor {
public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

private:
  int number_;
};

bool write_all(const Descriptor& file, ByteView bytes);

// Nothing if it cannot be read.
std::optional<std::string> read_file(const std::string& path);
std::optional<std::string> read_file(const Descriptor& file);

// Includes "." and "..". std::filesystem's iterator would end the process for want of memory.
void visit_names(const std::string& folder, FunctionRef<void(std::string_view)> visit);

} // namespace tenon::runtime
