#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/device.h"

namespace tenon::api {

inline constexpr cl_version platform_version = CL_MAKE_VERSION(3, 1, 0);

std::string version_text(cl_version version);

cl_platform_id platform();
// Null stands for ours; any other platform is refused.
void require_platform(cl_platform_id handle);

// Those that TENON_DEVICES allows. The first is the default. It starts every kind's driver.
const std::vector<std::shared_ptr<runtime::Device>>& devices();

struct MissingDevice {
  std::string_view kind; // As in TENON_DEVICES.
  std::string reason;
};

// Why a kind has no device, or has left one out. It starts every listed kind's driver.
std::vector<MissingDevice> missing_devices();

// Never empty: it throws instead.
std::vector<cl_device_id> devices_of_type(cl_device_type type);

// The spec reserves the full profile for those who have a compiler.
const char* profile();

// The driver's own, followed by `language` ones.
std::vector<cl_name_version> extensions(const std::vector<std::string>& language = {});
cl_name_version name_version(std::string_view name, cl_version version);
std::string names_of(const std::vector<cl_name_version>& list);

const void* dispatch_table();

} // namespace tenon::api

extern "C" cl_int clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id* platforms, cl_uint* count);
