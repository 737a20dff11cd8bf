#pragma once

#include <cstdio>
#include <string>

namespace tenon::cli {

// Tables of time by kernel, transfer, build and API call. Its memory does not grow with the trace.
void print_trace_summary(const std::string& path, std::FILE* stream);

} // namespace tenon::cli
