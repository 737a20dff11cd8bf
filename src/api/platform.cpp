#include "api/platform.h"

#include <sstream>

#include "api/call.h"
#include "api/info.h"
#include "devices/cpu/cpu_device.h"
#include "devices/cuda/cuda_device.h"
#include "devices/visa/visa_device.h"
#include "devices/vulkan/vulkan_device.h"
#include "runtime/compiler.h"
#include "runtime/environment.h"

namespace tenon::api {
namespace {

constexpr cl_platform_info platform_icd_suffix = 0x0920; // CL_PLATFORM_ICD_SUFFIX_KHR

using runtime::DeviceSearch;
using DeviceList = std::vector<std::shared_ptr<Device>>;

struct DeviceKind {
  std::string_view name;
  cl_device_type type;
  const DeviceSearch& (*search)();
  bool is_default = true; // If not, it is listed only when TENON_DEVICES names it.
};

DeviceSearch try_search(DeviceSearch (*find)()) {
  platform();
  DeviceSearch search;
  try {
    search = find();
  } catch (const runtime::Error& error) {
    search.absences.emplace_back(error.what());
  }
  for (const std::string& absence : search.absences)
    runtime::log(runtime::LogLevel::Info, absence);
  return search;
}

// A kind's driver is not started until someone may want its devices.
template <DeviceSearch (*find)()>
const DeviceSearch& searched_once() {
  static const auto* const search = new DeviceSearch(try_search(find));
  return *search;
}

// Programs that use every device must not use one twice, unless the user asks for it.
DeviceSearch find_vulkan_devices() {
  if (!runtime::environment().devices.empty())
    return devices::vulkan::find_all_devices();
  return devices::vulkan::find_other_gpus(searched_once<devices::cuda::find_devices>().devices);
}

constexpr std::array device_kinds{
    DeviceKind{"cpu", CL_DEVICE_TYPE_CPU, searched_once<devices::cpu::find_devices>},
    DeviceKind{"cuda", CL_DEVICE_TYPE_GPU, searched_once<devices::cuda::find_devices>},
    DeviceKind{"vulkan", CL_DEVICE_TYPE_GPU, searched_once<find_vulkan_devices>},
    DeviceKind{"visa", CL_DEVICE_TYPE_GPU, searched_once<devices::visa::find_devices>, false},
};

std::vector<const DeviceKind*> read_listed_kinds() {
  const std::string& names = runtime::environment().devices;
  std::vector<const DeviceKind*> kinds;
  std::vector<std::string_view> known;
  std::ranges::transform(device_kinds, std::back_inserter(known), &DeviceKind::name);
  std::istringstream list(names);
  for (std::string name; std::getline(list >> std::ws, name, ',');) {
    const auto* kind = std::ranges::find(device_kinds, name, &DeviceKind::name);
    if (kind == device_kinds.end())
      runtime::tell_user(
          fmt::format("TENON_DEVICES: '{}' is not one of {}", name, fmt::join(known, ", ")));
    else if (std::ranges::count(kinds, kind) == 0)
      kinds.push_back(kind);
  }
  if (names.empty())
    for (const DeviceKind& kind : device_kinds)
      if (kind.is_default)
        kinds.push_back(&kind);
  return kinds;
}

const std::vector<const DeviceKind*>& listed_kinds() {
  static const auto* const kinds = new std::vector(read_listed_kinds());
  return *kinds;
}

// The first that is listed is the default.
DeviceList listed_devices(cl_device_type type) {
  DeviceList found;
  for (const DeviceKind* kind : listed_kinds()) {
    const bool is_wanted = (type & kind->type) != 0;
    if (!is_wanted && (type & CL_DEVICE_TYPE_DEFAULT) == 0)
      continue;
    for (const auto& device : kind->search().devices) {
      if (is_wanted || (type & CL_DEVICE_TYPE_DEFAULT) != 0)
        found.push_back(device);
      type &= ~cl_device_type{CL_DEVICE_TYPE_DEFAULT};
    }
  }
  return found;
}

void answer_about_platform(cl_platform_info name, const Answer& answer) {
  switch (name) {
  case CL_PLATFORM_PROFILE:
    return answer.text(profile());
  case CL_PLATFORM_VERSION:
    return answer.text(version_text(platform_version));
  case CL_PLATFORM_NUMERIC_VERSION:
    return answer.value<cl_version>(platform_version);
  case CL_PLATFORM_NAME:
  case CL_PLATFORM_VENDOR:
    return answer.text("Tenon");
  case CL_PLATFORM_EXTENSIONS:
    return answer.text(names_of(extensions()));
  case CL_PLATFORM_EXTENSIONS_WITH_VERSION:
    return answer.list(extensions());
  case CL_PLATFORM_HOST_TIMER_RESOLUTION:
    return answer.value<cl_ulong>(1);
  case platform_icd_suffix:
    return answer.text("TENON");
  }
  refuse_query(name);
}

// The common form of clGetPlatformIDs and clGetDeviceIDs.
template <class Handle, class Find>
void list_handles(cl_uint room, Handle* handles, cl_uint* count, const Find& find) {
  require(handles != nullptr ? room != 0 : count != nullptr, CL_INVALID_VALUE,
          "there is room for neither a handle nor their number");
  if (count != nullptr)
    *count = 0;
  const std::vector<Handle> found = find();
  if (handles != nullptr)
    std::copy_n(found.begin(), std::min<size_t>(room, found.size()), handles);
  if (count != nullptr)
    *count = found.size();
}

} // namespace

cl_platform_id platform() {
  static _cl_platform_id* const instance = [] {
    runtime::dispatch_table = dispatch_table();
    return new _cl_platform_id;
  }();
  return instance;
}

void require_platform(cl_platform_id handle) {
  require(handle == nullptr || handle == platform(), CL_INVALID_PLATFORM,
          "the platform is not Tenon");
}

const std::vector<std::shared_ptr<Device>>& devices() {
  static const auto* const instance = new DeviceList(listed_devices(CL_DEVICE_TYPE_ALL));
  return *instance;
}

std::vector<MissingDevice> missing_devices() {
  std::vector<MissingDevice> all;
  for (const DeviceKind& kind : device_kinds)
    if (std::ranges::count(listed_kinds(), &kind) == 0)
      all.push_back({kind.name, "TENON_DEVICES does not name it"});
    else
      for (const std::string& reason : kind.search().absences)
        all.push_back({kind.name, reason});
  return all;
}

std::vector<cl_device_id> devices_of_type(cl_device_type type) {
  constexpr cl_device_type known = CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU |
                                   CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR |
                                   CL_DEVICE_TYPE_CUSTOM;
  require((type & known) != 0, CL_INVALID_DEVICE_TYPE, "{:#x} is not a type of device", type);
  std::vector<cl_device_id> found;
  for (const auto& device : listed_devices(type))
    found.push_back(device.get());
  require(!found.empty(), CL_DEVICE_NOT_FOUND, "there is no device of type {:#x}", type);
  return found;
}

std::string version_text(cl_version version) {
  return fmt::format("OpenCL {}.{} Tenon " TENON_VERSION, CL_VERSION_MAJOR(version),
                     CL_VERSION_MINOR(version));
}

const char* profile() {
  return runtime::has_compiler() ? "FULL_PROFILE" : "EMBEDDED_PROFILE";
}

cl_name_version name_version(std::string_view name, cl_version version) {
  cl_name_version result{version, {}};
  name.copy(result.name, sizeof result.name - 1);
  return result;
}

std::vector<cl_name_version> extensions(const std::vector<std::string>& language) {
  constexpr cl_version first = CL_MAKE_VERSION(1, 0, 0);
  std::vector<cl_name_version> list{
      name_version("cl_khr_icd", first),
      name_version("cl_khr_command_buffer", CL_MAKE_VERSION(0, 9, 8)),
      name_version("cl_khr_command_buffer_mutable_dispatch", CL_MAKE_VERSION(0, 9, 5)),
      name_version("cl_khr_create_command_queue", first),
      name_version("cl_khr_device_uuid", first),
      name_version("cl_khr_extended_versioning", first),
      name_version("cl_khr_suggested_local_work_size", first),
      name_version("cl_tenon_host_layout", first),
  };
  if (!runtime::has_compiler()) // The embedded profile has 64-bit integers only if it says so.
    list.push_back(name_version("cles_khr_int64", first));
  for (const std::string& name : language)
    if (runtime::has_compiler() || name != "cl_khr_il_program")
      list.push_back(name_version(
          name, name == "cl_khr_integer_dot_product" ? CL_MAKE_VERSION(2, 0, 0) : first));
  return list;
}

std::string names_of(const std::vector<cl_name_version>& list) {
  std::string text;
  for (const cl_name_version& item : list)
    text += fmt::format("{}{}", text.empty() ? "" : " ", item.name);
  return text;
}

} // namespace tenon::api

using namespace tenon::api;

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  return entry(__func__, [&](Call&) {
    list_handles(room, platforms, count, [] { return std::vector{platform()}; });
  });
}

[[gnu::visibility("default")]] cl_int
clIcdGetPlatformIDsKHR(cl_uint room, cl_platform_id* platforms, cl_uint* count) {
  return clGetPlatformIDs(room, platforms, count);
}

[[gnu::visibility("default")]] cl_int clGetPlatformInfo(cl_platform_id handle,
                                                        cl_platform_info name, size_t room,
                                                        void* value, size_t* size) {
  return entry(__func__, [&](Call&) {
    require_platform(handle);
    answer_about_platform(name, {room, value, size});
  });
}

cl_int clGetDeviceIDs(cl_platform_id handle, cl_device_type type, cl_uint room,
                      cl_device_id* devices, cl_uint* count) {
  return entry(__func__, [&](Call&) {
    require_platform(handle);
    list_handles(room, devices, count, [&] { return devices_of_type(type); });
  });
}

cl_int clUnloadCompiler() {
  return clUnloadPlatformCompiler(platform());
}

cl_int clUnloadPlatformCompiler(cl_platform_id handle) {
  return entry(__func__, [&](Call&) {
    require(handle == platform(), CL_INVALID_PLATFORM, "the platform is not Tenon");
    tenon::runtime::unload_compiler();
  });
}
