// Answers to the clGet*Info queries.
#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

#include "runtime/opencl.h"

namespace tenon::api {

class Answer {
public:
  Answer(size_t room, void* value, size_t* size) : room_(room), value_(value), size_(size) {}

  // The type must be named, since its size is part of the answer.
  template <class T>
  void value(const std::type_identity_t<T>& value) const {
    bytes(static_cast<const void*>(&value), sizeof(T));
  }

  template <class T>
  void list(const std::vector<T>& values) const {
    bytes(static_cast<const void*>(values.data()), values.size() * sizeof(T));
  }

  template <class T, class From>
  void list_as(const std::vector<From>& values) const {
    list(std::vector<T>(values.begin(), values.end()));
  }

  void text(std::string_view text) const;
  void bytes(const void* data, size_t size) const;

  // Checks the room and reports the size, but leaves the writing to the caller; null if the
  // application only asked for the size.
  void* reserve(size_t size) const;

private:
  size_t room_;
  void* value_;
  size_t* size_;
};

[[noreturn]] void refuse_query(cl_uint name);

} // namespace tenon::api
