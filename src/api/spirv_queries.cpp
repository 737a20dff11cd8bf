#include "api/spirv_queries.h"

#include <spirv/unified1/spirv.hpp11>

#include "api/feature_queries.h"
#include "api/platform.h"
#include "runtime/compiler.h"

namespace tenon::api {
namespace {

// Of OpenCL 3.1, which the packaged headers lack.
constexpr cl_device_info spirv_instruction_sets = 0x12B9;
constexpr cl_device_info spirv_extensions = 0x12BA;
constexpr cl_device_info spirv_capabilities = 0x12BB;

constexpr uint32_t latest_minor_version = 4;

// What an extension or a feature of OpenCL C is called in SPIR-V.
struct Counterpart {
  const char* feature;
  std::vector<spv::Capability> capabilities;
  const char* extension = nullptr;
};

std::vector<Counterpart> counterparts(const formats::Features& features) {
  using enum spv::Capability;
  std::vector<Counterpart> list{
      {"cl_khr_il_program",
       {Addresses, Float16Buffer, Int8, Int16, Int64, Kernel, Linkage, Vector16}},
      {"cl_khr_fp16", {Float16}},
      {"cl_khr_fp64", {Float64}},
      {"cl_khr_int64_base_atomics", {Int64Atomics}},
      {"__opencl_c_images",
       {Image1D, ImageBasic, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer}},
      {"__opencl_c_read_write_images", {ImageReadWrite}},
      {"__opencl_c_generic_address_space", {GenericPointer}},
      {"__opencl_c_subgroups", {Groups, SubgroupDispatch}},
      {"cl_khr_subgroup_non_uniform_vote", {GroupNonUniform, GroupNonUniformVote}},
      {"cl_khr_subgroup_non_uniform_arithmetic", {GroupNonUniformArithmetic}},
      {"cl_khr_subgroup_ballot", {GroupNonUniformBallot}},
      {"cl_khr_subgroup_clustered_reduce", {GroupNonUniformClustered}},
      {"cl_khr_subgroup_shuffle", {GroupNonUniformShuffle}},
      {"cl_khr_subgroup_shuffle_relative", {GroupNonUniformShuffleRelative}},
      {"cl_khr_subgroup_rotate", {GroupNonUniformRotateKHR}, "SPV_KHR_subgroup_rotate"},
      {"cl_intel_spirv_subgroups",
       {SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupImageBlockIOINTEL},
       "SPV_INTEL_subgroups"},
      {"cl_khr_extended_bit_ops", {BitInstructions}, "SPV_KHR_bit_instructions"},
      {"cl_khr_integer_dot_product",
       {DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked},
       "SPV_KHR_integer_dot_product"},
      {"cl_khr_expect_assume", {ExpectAssumeKHR}, "SPV_KHR_expect_assume"},
      {"cl_khr_spirv_linkonce_odr", {}, "SPV_KHR_linkonce_odr"},
      {"cl_khr_spirv_no_integer_wrap_decoration", {}, "SPV_KHR_no_integer_wrap_decoration"},
      {"__opencl_c_ext_fp32_global_atomic_add",
       {AtomicFloat32AddEXT},
       "SPV_EXT_shader_atomic_float_add"},
      {"__opencl_c_ext_fp32_global_atomic_min_max",
       {AtomicFloat32MinMaxEXT},
       "SPV_EXT_shader_atomic_float_min_max"},
      {"__opencl_c_ext_fp16_global_atomic_add",
       {AtomicFloat16AddEXT},
       "SPV_EXT_shader_atomic_float16_add"},
      {"__opencl_c_ext_fp16_global_atomic_min_max", {AtomicFloat16MinMaxEXT}},
      {"__opencl_c_ext_fp64_global_atomic_add", {AtomicFloat64AddEXT}},
      {"__opencl_c_ext_fp64_global_atomic_min_max", {AtomicFloat64MinMaxEXT}},
  };
  std::erase_if(list, [&](const Counterpart& item) { return !has(features, item.feature); });
  return list;
}

} // namespace

bool reads_spirv(const formats::Features& features) {
  return has(features, "cl_khr_il_program") && runtime::has_compiler();
}

bool answer_about_spirv(const formats::Features& features, cl_device_info name,
                        const Answer& answer) {
  if (name != CL_DEVICE_IL_VERSION && name != CL_DEVICE_ILS_WITH_VERSION &&
      (name < spirv_instruction_sets || name > spirv_capabilities))
    return false;
  std::vector<cl_name_version> versions;
  std::vector<std::string> version_names;
  std::vector<const char*> sets;
  std::vector<const char*> extensions;
  std::vector<spv::Capability> capabilities;
  if (reads_spirv(features)) {
    for (uint32_t minor = 0; minor <= latest_minor_version; ++minor) {
      versions.push_back(name_version("SPIR-V", CL_MAKE_VERSION(1, minor, 0)));
      version_names.push_back(fmt::format("SPIR-V_1.{}", minor));
    }
    sets.push_back("OpenCL.std");
    for (const Counterpart& item : counterparts(features)) {
      std::ranges::copy(item.capabilities, std::back_inserter(capabilities));
      if (item.extension != nullptr)
        extensions.push_back(item.extension);
    }
  }
  if (name == CL_DEVICE_IL_VERSION)
    answer.text(fmt::format("{}", fmt::join(version_names, " ")));
  else if (name == CL_DEVICE_ILS_WITH_VERSION)
    answer.list(versions);
  else if (name == spirv_capabilities)
    answer.list(capabilities);
  else
    answer.list(name == spirv_extensions ? extensions : sets);
  return true;
}

} // namespace tenon::api
