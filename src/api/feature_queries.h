#pragma once

#include "api/info.h"
#include "runtime/device.h"

namespace tenon::api {

// `name` is an extension, or a feature of OpenCL C.
bool has(const formats::Features& features, std::string_view name);

// Answers the device queries of extensions, and about atomics; false for any other.
bool answer_about_features(const runtime::Device& device, cl_device_info name,
                           const Answer& answer);

} // namespace tenon::api
