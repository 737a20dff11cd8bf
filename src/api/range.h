#pragma once

#include "runtime/device.h"

namespace tenon::api {

// The range of a launch, as the application gives it. Without a size it is empty.
runtime::Range checked_range(cl_uint dimensions, const size_t* offset, const size_t* size,
                             const size_t* group);

} // namespace tenon::api
