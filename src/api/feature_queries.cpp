#include "api/feature_queries.h"

#include <CL/cl_ext.h>

#include "formats/digest.h"

namespace tenon::api {
namespace {

// Of cl_ext_float_atomics, which the packaged headers lack.
constexpr cl_device_info single_fp_atomic_capabilities = 0x4231;
constexpr cl_device_info double_fp_atomic_capabilities = 0x4232;
constexpr cl_device_info half_fp_atomic_capabilities = 0x4233;

using Capabilities = std::initializer_list<std::pair<std::string, cl_bitfield>>;

cl_bitfield present(const formats::Features& features, Capabilities capabilities) {
  cl_bitfield bits = 0;
  for (const auto& [feature, bit] : capabilities)
    if (has(features, "__opencl_c_" + feature))
      bits |= bit;
  return bits;
}

cl_bitfield atomics(const formats::Features& features) {
  return CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP |
         present(features, {{"atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL},
                            {"atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST},
                            {"atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE},
                            {"atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES}});
}

cl_bitfield float_atomics(const formats::Features& features, const std::string& type) {
  const auto in = [&](const std::string& space) {
    const std::string prefix = "ext_" + type + "_" + space + "_atomic_";
    return present(features,
                   {{prefix + "load_store", 1}, {prefix + "add", 2}, {prefix + "min_max", 4}});
  };
  return in("global") | in("local") << 16;
}

std::optional<cl_bitfield> capabilities(const formats::Features& features, cl_device_info name) {
  switch (name) {
  case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES:
    return atomics(features);
  case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
    return atomics(features) | CL_DEVICE_ATOMIC_ORDER_ACQ_REL | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM;
  case single_fp_atomic_capabilities:
    return float_atomics(features, "fp32");
  case double_fp_atomic_capabilities:
    return float_atomics(features, "fp64");
  case half_fp_atomic_capabilities:
    return float_atomics(features, "fp16");
  case CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR:
    return present(features, {{"integer_dot_product_input_4x8bit",
                               CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR},
                              {"integer_dot_product_input_4x8bit_packed",
                               CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR}});
  default:
    return std::nullopt;
  }
}

} // namespace

bool has(const formats::Features& features, std::string_view name) {
  return std::ranges::count(features.extensions, name) != 0 ||
         std::ranges::count(features.c_features, name) != 0;
}

bool answer_about_features(const runtime::Device& device, cl_device_info name,
                           const Answer& answer) {
  const formats::Features& features = device.info().features;
  switch (name) {
  case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR:
  case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR:
    // None is faster than the same sum written out.
    answer.value<cl_device_integer_dot_product_acceleration_properties_khr>({});
    return true;
  case CL_DEVICE_SUB_GROUP_SIZES_INTEL:
    answer.list_as<size_t>(features.sub_group_sizes);
    return true;
  case CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT:
    answer.value<cl_version>(CL_MAKE_VERSION(1, 0, 0));
    return true;
  case CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR:
    answer.value<cl_version>(CL_MAKE_VERSION(1, 2, 0));
    return true;
  case CL_DEVICE_UUID_KHR:
    answer.bytes(device.details().uuid.data(), CL_UUID_SIZE_KHR);
    return true;
  case CL_DRIVER_UUID_KHR:
    answer.value<formats::Digest>(formats::digest_of({bytes_of("Tenon " TENON_VERSION)}));
    return true;
  case CL_DEVICE_LUID_VALID_KHR:
  case CL_DEVICE_NODE_MASK_KHR:
    answer.value<cl_uint>(0);
    return true;
  case CL_DEVICE_LUID_KHR:
    answer.value<std::array<cl_uchar, CL_LUID_SIZE_KHR>>({});
    return true;
  }
  const std::optional<cl_bitfield> bits = capabilities(features, name);
  if (bits)
    answer.value<cl_bitfield>(*bits);
  return bits.has_value();
}

} // namespace tenon::api
