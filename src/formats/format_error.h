#pragma once

#include <stdexcept>

namespace tenon::formats {

// Bytes that are not what they should be; the message says why.
class FormatError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace tenon::formats
