// `tenon compile --explain`.
#pragma once

#include "formats/messages.h"

namespace tenon::cli {

// The kernel's width, and the reply's remarks under the lines that they are about, on stdout.
void print_explanation(const formats::GenerateRequest& request, formats::GenerateReply reply);

} // namespace tenon::cli
