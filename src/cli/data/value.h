// Values of any type, from the words of a command line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/data/array.h"

namespace tenon::cli {

// One value, set whole or a member at a time. Its functions throw Failure.
class Value {
public:
  explicit Value(abi::LayoutRef layout);

  // `member` is empty, or like ".rows[1].tail". `text` is "zeros", or the member's numbers in
  // order, with commas between them; brackets may group them. One number fills a vector.
  void set(std::string_view member, std::string_view text);
  void set(Bytes whole);

  // Throws, naming the first, if a member has no value yet.
  const Bytes& bytes() const;

private:
  abi::LayoutRef layout_;
  Bytes bytes_;
  std::vector<bool> is_set_; // For each byte.
};

// As many elements as the text has numbers for.
Array parse_array(std::string_view text, const abi::LayoutRef& element);

// "640,480" or "640x480": one to three sizes, x first.
std::vector<uint64_t> parse_sizes(std::string_view text);

} // namespace tenon::cli
