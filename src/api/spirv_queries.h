#pragma once

#include "api/info.h"
#include "formats/messages.h"

namespace tenon::api {

bool reads_spirv(const formats::Features& features);

// Answers the device queries about SPIR-V; false for any other.
bool answer_about_spirv(const formats::Features& features, cl_device_info name,
                        const Answer& answer);

} // namespace tenon::api
