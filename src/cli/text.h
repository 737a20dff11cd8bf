#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon::cli {

// Keeps empty parts.
std::vector<std::string> split(std::string_view text, char separator);

// Text from a file, in quotes and escaped if it holds anything that a terminal would act on.
std::string printable(std::string_view text);

} // namespace tenon::cli
