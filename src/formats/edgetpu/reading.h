// What the readers of the container and of an executable share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/edgetpu/model.h"
#include "formats/flat.h"
#include "formats/refuse.h"

namespace tenon::edgetpu {

using formats::refuse;

// FlatBuffers lets many tables share one part, so a small forged file could unpack to any size.
// Whatever is read from a file is counted here.
class Budget {
public:
  explicit Budget(uint64_t file_size) : limit_(16 * file_size + (uint64_t{64} << 20)) {}

  void spend(uint64_t count, uint64_t size = 1) {
    if (count > (limit_ - spent_) / size)
      refuse("it unpacks to more than the limit of {} bytes for a file of its size", limit_);
    spent_ += count * size;
  }

  // An absent vector or string reads as an empty one.
  template <class Element>
  std::span<const Element> view(const flatbuffers::Vector<Element>* vector) {
    if (vector == nullptr)
      return {};
    spend(vector->size(), sizeof(Element));
    return {vector->data(), vector->size()};
  }

  template <class Element>
  std::vector<Element> copy(const flatbuffers::Vector<Element>* vector) {
    const auto elements = view(vector);
    return {elements.begin(), elements.end()};
  }

  std::string text(const flatbuffers::String* string) {
    const auto characters = view<char>(string);
    return {characters.begin(), characters.end()};
  }

  template <class Table, class Read>
  auto read_each(const flatbuffers::Vector<flatbuffers::Offset<Table>>* tables, const Read& read) {
    spend(tables != nullptr ? tables->size() : 0, sizeof(std::invoke_result_t<Read, const Table&>));
    return formats::flat::unpack_each(tables, read);
  }

private:
  uint64_t limit_;
  uint64_t spent_ = 0;
};

// A verified FlatBuffer. One inside another may lie at any alignment, and is then copied.
template <class Table>
class Nested {
public:
  Nested(ByteView bytes, const char* what)
      : copy_(bytes.begin(),
              reinterpret_cast<uintptr_t>(bytes.data()) % 8 == 0 ? bytes.begin() : bytes.end()),
        root_(formats::flat::verified_root<Table>(copy_.empty() ? bytes : copy_, what)) {}
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

  const Table& operator*() const { return root_; }
  const Table* operator->() const { return &root_; }

private:
  Bytes copy_;
  const Table& root_;
};

// Validates all of it, and makes its patch plan.
Executable read_executable(ByteView bytes, Budget& budget);

} // namespace tenon::edgetpu
