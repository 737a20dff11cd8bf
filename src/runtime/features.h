#pragma once

#include "formats/messages.h"

namespace tenon::runtime {

// The language that the compiler gives every device. A device adds the sizes of its groups.
formats::Features common_features();

} // namespace tenon::runtime
