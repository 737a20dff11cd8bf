// What `layout`, `inspect` and `link` make of their arguments and files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/messages.h"

namespace tenon::cli {

// Keeps empty parts.
std::vector<std::string> split(std::string_view text, char separator);

// Runs the front end alone, on source or SPIR-V, with the first device's features.
formats::BuildReply describe_source(const std::string& path, Bytes contents,
                                    const std::string& options);

// Shows the build's log on stderr, and throws a Failure if the build failed.
void report_build(const std::string& path, const formats::BuildReply& reply);

} // namespace tenon::cli
