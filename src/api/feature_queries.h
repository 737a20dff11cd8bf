#pragma once

#include "api/info.h"
#include "formats/messages.h"

namespace tenon::api {

// Answers the device queries that only restate features of the language; false for any other.
bool answer_about_features(const formats::Features& features, cl_device_info name,
                           const Answer& answer);

} // namespace tenon::api
