#include "api/info.h"

#include <cstring>
#include <string>

#include "runtime/error.h"

namespace tenon::api {

void Answer::text(std::string_view text) const {
  bytes(std::string(text).c_str(), text.size() + 1);
}

void Answer::bytes(const void* data, size_t size) const {
  if (reserve(size) != nullptr && size != 0)
    std::memcpy(value_, data, size);
}

void* Answer::reserve(size_t size) const {
  runtime::require(value_ == nullptr || room_ >= size, CL_INVALID_VALUE,
                   "the answer has {} bytes, and there is room for {}", size, room_);
  if (size_ != nullptr)
    *size_ = size;
  return value_;
}

void refuse_query(cl_uint name) {
  runtime::fail(CL_INVALID_VALUE, "{:#x} is not a query that this call knows", name);
}

} // namespace tenon::api
