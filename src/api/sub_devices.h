#pragma once

#include "api/info.h"
#include "runtime/device.h"

namespace tenon::api {

// Answers the device queries about partitioning; false for any other.
bool answer_about_partitions(const runtime::Device& device, cl_device_info name,
                             const Answer& answer);

} // namespace tenon::api
