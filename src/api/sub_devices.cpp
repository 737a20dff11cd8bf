#include "api/sub_devices.h"

#include <numeric>

#include "api/call.h"

namespace tenon::api {
namespace {

using runtime::Units;
using Property = cl_device_partition_property;

// The widest first.
constexpr std::array<cl_device_affinity_domain, 5> domains{
    CL_DEVICE_AFFINITY_DOMAIN_NUMA, CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
    CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE, CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
    CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE};

struct Partition {
  std::vector<Units> parts;
  std::vector<Property> properties;
};

cl_uint most_parts(const Device& device) {
  const runtime::DeviceInfo& info = device.info();
  return info.is_host && info.compute_units > 1 ? info.compute_units : 0;
}

cl_device_affinity_domain dividing_domains(const Device& device) {
  cl_device_affinity_domain found = 0;
  for (const cl_device_affinity_domain domain : domains)
    if (device.neighbours(domain).size() > 1)
      found |= domain | CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE;
  return found;
}

std::vector<Property> partition_kinds(const Device& device) {
  if (most_parts(device) == 0)
    return {0};
  std::vector<Property> kinds{CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS};
  if (dividing_domains(device) != 0)
    kinds.push_back(CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN);
  return kinds;
}

std::vector<Units> runs_of(const std::vector<Property>& counts) {
  std::vector<Units> parts;
  uint32_t first = 0;
  for (const Property count : counts) {
    Units& part = parts.emplace_back(count);
    std::iota(part.begin(), part.end(), first);
    first += count;
  }
  return parts;
}

Partition equally(const Device& device, Property size) {
  const Property units = device.info().compute_units;
  require(size > 0, CL_INVALID_VALUE, "a sub-device cannot have {} compute units", size);
  require(size <= units, CL_INVALID_DEVICE_PARTITION_COUNT,
          "a sub-device cannot have {} compute units: the device has {}", size, units);
  require(size < units, CL_DEVICE_PARTITION_FAILED,
          "one part with all {} compute units is no partition", units);
  return {runs_of(std::vector(units / size, size)), {CL_DEVICE_PARTITION_EQUALLY, size, 0}};
}

Partition by_counts(const Device& device, const Property* list) {
  const Property* end = list + 1;
  for (Property left = device.info().compute_units; *end != CL_DEVICE_PARTITION_BY_COUNTS_LIST_END;
       left -= *end++)
    require(*end > 0 && *end <= left, CL_INVALID_DEVICE_PARTITION_COUNT,
            "a sub-device cannot have {} compute units: {} are left", *end, left);
  require(end != list + 1, CL_INVALID_DEVICE_PARTITION_COUNT, "the list of counts is empty");
  Partition partition{runs_of({list + 1, end}), {list, end + 1}};
  partition.properties.push_back(0);
  return partition;
}

Partition by_domain(const Device& device, cl_device_affinity_domain wanted) {
  for (const cl_device_affinity_domain domain : domains)
    if (domain == wanted || wanted == CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE)
      if (std::vector<Units> parts = device.neighbours(domain); parts.size() > 1)
        return {std::move(parts),
                {CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, static_cast<Property>(domain), 0}};
  fail(CL_INVALID_VALUE, "the affinity domain {:#x} does not divide the device", wanted);
}

Partition partition_of(const Device& device, const Property* list) {
  require(list != nullptr, CL_INVALID_VALUE, "the list of properties is null");
  require(most_parts(device) != 0, CL_INVALID_VALUE, "the device cannot be partitioned");
  switch (list[0]) {
  case CL_DEVICE_PARTITION_EQUALLY:
    return equally(device, list[1]);
  case CL_DEVICE_PARTITION_BY_COUNTS:
    return by_counts(device, list);
  case CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN:
    return by_domain(device, list[1]);
  }
  fail(CL_INVALID_VALUE, "{:#x} is not a way to partition a device", list[0]);
}

} // namespace

bool answer_about_partitions(const Device& device, cl_device_info name, const Answer& answer) {
  switch (name) {
  case CL_DEVICE_PARENT_DEVICE:
    answer.value<cl_device_id>(device.parent());
    return true;
  case CL_DEVICE_REFERENCE_COUNT:
    answer.value<cl_uint>(device.parent() != nullptr ? device.references() : 1);
    return true;
  case CL_DEVICE_PARTITION_MAX_SUB_DEVICES:
    answer.value<cl_uint>(most_parts(device));
    return true;
  case CL_DEVICE_PARTITION_PROPERTIES:
    answer.list(partition_kinds(device));
    return true;
  case CL_DEVICE_PARTITION_AFFINITY_DOMAIN:
    answer.value<cl_device_affinity_domain>(dividing_domains(device));
    return true;
  case CL_DEVICE_PARTITION_TYPE:
    answer.list(device.info().partition);
    return true;
  }
  return false;
}

} // namespace tenon::api

using namespace tenon::api;

cl_int clCreateSubDevices(cl_device_id handle, const cl_device_partition_property* properties,
                          cl_uint room, cl_device_id* devices, cl_uint* count) {
  return entry(__func__, [&](Call& call) {
    Device& device = call.use(handle);
    const Partition partition = partition_of(device, properties);
    if (devices != nullptr) {
      require(room >= partition.parts.size(), CL_INVALID_VALUE,
              "there is room for {} of the {} sub-devices", room, partition.parts.size());
      std::vector<std::shared_ptr<Device>> parts;
      parts.reserve(partition.parts.size());
      for (const Units& units : partition.parts)
        parts.push_back(device.create_part(units, partition.properties));
      std::ranges::transform(parts, devices, hand_out<Device>);
    }
    if (count != nullptr)
      *count = partition.parts.size();
  });
}

// Only sub-devices are counted.
cl_int clRetainDevice(cl_device_id handle) {
  return entry(__func__, [&](Call& call) {
    if (Device& device = call.use(handle); device.parent() != nullptr)
      device.retain();
  });
}

cl_int clReleaseDevice(cl_device_id handle) {
  return entry(__func__, [&](Call& call) {
    Device& device = call.use(handle);
    require(device.parent() == nullptr || device.release(), CL_INVALID_DEVICE,
            "it has been released more often than retained");
  });
}
