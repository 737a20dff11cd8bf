// The ABI that a build reports.
#include "abi/bindings.h"
#include "abi/layout.h"
#include "compiler_process.h"

namespace tenon::testing {
namespace {

using abi::Resource;

abi::KernelAbi kernel_of(const formats::BuildReply& reply) {
  EXPECT_TRUE(builds(reply));
  return reply.abi.kernels.at(0);
}

std::vector<Resource> resources_of(const abi::KernelAbi& kernel) {
  std::vector<Resource> resources;
  resources.reserve(kernel.bindings.size());
  for (const abi::Binding& binding : kernel.bindings)
    resources.push_back(binding.resource);
  return resources;
}

TEST(Describe, Arguments) {
  const abi::KernelAbi kernel = kernel_of(build(R"(
    kernel __attribute__((reqd_work_group_size(4, 2, 1), vec_type_hint(uint4)))
    void k(char a, global const float3* restrict b, local volatile unsigned* c, constant void* d,
           double4 e) {})"));
  EXPECT_EQ(kernel.attributes, "vec_type_hint(uint4) reqd_work_group_size(4,2,1)");
  EXPECT_EQ(kernel.required_group_size, (abi::Extent{4, 2, 1}));
  std::vector<std::string> described;
  described.reserve(kernel.arguments.size());
  for (const abi::Argument& argument : kernel.arguments)
    described.push_back(fmt::format(
        "{} {} space {} at {}{}{}{}", argument.type_name, argument.name,
        static_cast<int>(argument.space), argument.offset, argument.is_const ? " const" : "",
        argument.is_volatile ? " volatile" : "", argument.is_restrict ? " restrict" : ""));
  EXPECT_EQ(described, (std::vector<std::string>{
                           "char a space 0 at 0", "float3* b space 1 at 8 const restrict",
                           "uint* c space 3 at 16 volatile", "void* d space 2 at 24 const",
                           "double4 e space 0 at 32"}));
  EXPECT_EQ(kernel.arguments[3].type, nullptr);
  EXPECT_EQ(resources_of(kernel), std::vector(2, Resource::Argument));
}

formats::BuildReply build_with_groups_and_images(std::string source, std::string options = "") {
  formats::BuildRequest request = request_for(std::move(source), std::move(options));
  request.features = {.c_features = {"__opencl_c_images", "__opencl_c_read_write_images",
                                     "__opencl_c_subgroups",
                                     "__opencl_c_work_group_collective_functions"},
                      .sub_group_size = 16,
                      .sub_group_sizes = {8, 16},
                      .max_group_size = 1024,
                      .has_non_uniform_groups = true};
  return build(request);
}

TEST(Describe, ImagesAndSamplers) {
  const std::string source =
      "kernel void k(char c, sampler_t s, image3d_t a, read_write image1d_array_t b) {}";
  const abi::KernelAbi kernel = kernel_of(build_with_groups_and_images(source, "-cl-std=CL3.0"));
  const std::vector<abi::Argument>& arguments = kernel.arguments;
  EXPECT_EQ(std::tuple(arguments[1].kind, arguments[1].offset, arguments[1].size),
            std::tuple(abi::ArgumentKind::Sampler, 4U, 4U));
  EXPECT_EQ(std::tuple(arguments[2].image_type, arguments[2].access),
            std::tuple(abi::ImageType::Image3D, abi::ImageAccess::ReadOnly));
  EXPECT_EQ(std::tuple(arguments[3].image_type, arguments[3].access, kernel.image_index(3)),
            std::tuple(abi::ImageType::Image1DArray, abi::ImageAccess::ReadWrite, 1U));
  EXPECT_EQ(kernel.allocations.size(), 2U);
  EXPECT_EQ(resources_of(kernel), (std::vector{Resource::Argument, Resource::Argument,
                                               Resource::Metadata, Resource::Images}));
  EXPECT_TRUE(fails_with(build("kernel void k(image2d_t a) {}"), "this device has no images"));
}

TEST(Describe, SubGroups) {
  const auto with = [](const std::string& attribute, const std::string& value) {
    return build_with_groups_and_images("kernel __attribute__((" + attribute +
                                            ")) void k(global int* x) { *x = " + value + "; }",
                                        "-cl-std=CL3.0");
  };
  const abi::KernelAbi plain = kernel_of(with("", "1"));
  EXPECT_EQ(std::tuple(plain.sub_group_size, plain.uses_sub_groups, plain.uses_groups),
            std::tuple(16U, false, false));
  const abi::KernelAbi asking =
      kernel_of(with("intel_reqd_sub_group_size(8)", "sub_group_any(*x)"));
  EXPECT_EQ(std::tuple(asking.sub_group_size, asking.uses_sub_groups, asking.uses_groups),
            std::tuple(8U, true, true));
  EXPECT_EQ(asking.attributes, "intel_reqd_sub_group_size(8)");
  EXPECT_TRUE(fails_with(with("intel_reqd_sub_group_size(4)", "1"), "this device has 8, 16"));

  const std::string sum = "work_group_reduce_add(*x)";
  const uint64_t small_scratch = kernel_of(with("reqd_work_group_size(32, 1, 1)", sum)).local_bytes;
  EXPECT_GT(small_scratch, 0U);
  EXPECT_GT(kernel_of(with("", sum)).local_bytes, small_scratch);
}

TEST(Describe, OptionsThatTargetsAndLaunchesNeed) {
  const auto with = [](const char* options) {
    const abi::KernelAbi k = kernel_of(build_with_groups_and_images("kernel void k() {}", options));
    return std::array{k.allows_non_uniform_groups, k.has_debug_info, k.is_unoptimized,
                      k.may_flush_denormals};
  };
  EXPECT_EQ(with("-g"), (std::array{false, true, false, false}));
  EXPECT_EQ(with("-cl-std=CL2.0 -cl-opt-disable"), (std::array{true, false, true, false}));
  EXPECT_EQ(with("-cl-std=CL3.0 -cl-uniform-work-group-size -cl-denorms-are-zero"),
            (std::array{false, false, false, true}));
}

TEST(Describe, TypeTreesKeepWhatTheIrLoses) {
  const abi::KernelAbi kernel = kernel_of(build(R"(
    typedef enum { Red } Colour;
    typedef int Wide __attribute__((aligned(32)));
    #pragma pack(push, 2)
    struct Tight { char c; long l; };
    #pragma pack(pop)
    typedef struct {
      Colour colour; union { float f; uchar bytes[4]; }; Wide wide; struct Tight tight[2];
      long long huge;
    } All;
    kernel void k(global All* all) {})"));
  const abi::TypeRef all = kernel.arguments[0].type;
  EXPECT_EQ(all->name, "All");
  ASSERT_EQ(all->fields.size(), 5U);
  EXPECT_EQ(all->fields[0].type->name, "Colour");
  EXPECT_EQ(all->fields[1].type->kind, abi::TypeKind::Union);
  EXPECT_EQ(all->fields[1].type->fields.at(1).name, "bytes");
  EXPECT_EQ(all->fields[3].type->element->fields.at(1).name, "l");
  std::vector<uint64_t> offsets;
  for (const abi::LayoutRef layout = abi::lay_out(all); const auto& field : layout->fields)
    offsets.push_back(field.offset);
  EXPECT_EQ(offsets, (std::vector<uint64_t>{0, 4, 32, 36, 64}));
}

TEST(Describe, GroupsAreSeenThroughHelpersAndBuiltIns) {
  for (const auto& [body, uses_groups] : std::map<std::string, bool>{
           {"x[get_global_id(0)] = get_global_size(1) + get_global_linear_id() + sin(1.f * *x);",
            false},
           {"atomic_inc(x); printf(\"%d\", *x);", false},
           {"*x = helper();", true},
           {"*x = get_local_linear_id();", true},
           {"*x = get_num_groups(0);", true},
           {"work_group_barrier(CLK_GLOBAL_MEM_FENCE);", true},
           {"event_t e; wait_group_events(1, &e);", true},
           {"local int y; y = *x; x[1] = y;", true}}) {
    const auto reply = build("int helper() { return get_group_id(0); }\n"
                             "kernel void k(global int* x) { " +
                                 body + " }",
                             "-cl-std=CL3.0");
    EXPECT_EQ(kernel_of(reply).uses_groups, uses_groups) << body;
  }
}

TEST(Describe, AKernelPaysOnlyForWhatItUses) {
  const auto reply = build(R"(
    global int counter; extern global float table[], unused[];
    kernel void plain(global int* x) { *x = 1; }
    kernel void prints(int x) { printf("%d", x); printf("%d", x + 1); printf("%s", "y"); }
    kernel void asks(global int* x) { local char c[3]; local float4 v[2]; *x = tenon_dim_x(table) + c[*x] + v[*x].x; }
    kernel void counts() { ++counter; })",
                           "-cl-std=CL3.0");
  ASSERT_TRUE(builds(reply));
  const std::vector<abi::KernelAbi>& kernels = reply.abi.kernels;
  using enum Resource;
  EXPECT_EQ(resources_of(kernels.at(0)), std::vector{Argument});
  EXPECT_EQ(kernels[0].local_bytes, 0U);
  EXPECT_EQ(resources_of(kernels.at(1)), (std::vector{PrintfData, PrintfIndex}));
  EXPECT_EQ(kernels[1].printf_calls.size(), 2U);
  EXPECT_EQ(resources_of(kernels.at(2)), (std::vector{Argument, Metadata, Variable}));
  EXPECT_EQ(kernels[2].local_bytes, 35U);
  EXPECT_EQ(kernels[2].allocations.at(1).name, "table");
  EXPECT_EQ(kernels[2].allocations[1].element_size, 4U);
  EXPECT_EQ(reply.abi.variables.at(kernels.at(3).bindings.at(0).argument).name, "counter");
  EXPECT_EQ(std::ranges::count(reply.abi.variables, true, &abi::Variable::is_extern), 2);
}

TEST(Describe, InitialContentsAreBytesAndAddresses) {
  const auto reply = build(R"(
    constant int own[] = {1}, pointed_to[] = {1, 2};
    global struct { short n; constant int* p; char zeros[1 << 20]; } s = {0x102, pointed_to + 1};
    kernel void k(global int* x) { *x = own[*x] + s.n; })",
                           "-cl-std=CL3.0");
  ASSERT_TRUE(builds(reply));
  ASSERT_EQ(reply.abi.variables.size(), 2U);
  const abi::Variable& s = reply.abi.variables[1];
  EXPECT_EQ(s.size, (1U << 20) + 16);
  EXPECT_EQ(s.initial, (Bytes{2, 1}));
  ASSERT_EQ(s.addresses.size(), 1U);
  EXPECT_EQ(s.addresses[0].offset, 8U);
  EXPECT_EQ(s.addresses[0].addend, 4);
  EXPECT_EQ(reply.abi.variables.at(s.addresses[0].variable).name, "pointed_to");
}

TEST(Describe, AStoredModuleIsDescribedAgainForCheckedMode) {
  const auto plain = build("kernel void k(local int* l) { local int own[8]; own[*l] = 1; }");
  const abi::KernelAbi checked = kernel_of(
      build({.modules = {plain.module}, .settings = {.check = formats::CheckLevel::Races}}));
  EXPECT_EQ(resources_of(checked), (std::vector{Resource::Metadata, Resource::FaultReport}));
  EXPECT_EQ(checked.local_bytes - checked.checker_local_bytes, kernel_of(plain).local_bytes);
  EXPECT_GT(checked.local_argument_room(4), 4U);
}

TEST(Describe, BadPrintfFormatsAreWarnedOfOnce) {
  const char* source = "void say(float x) {\nprintf(\"%d\", x); }\n"
                       "kernel void a() { say(1); say(2); } kernel void b() { say(3); }";
  const auto reply = build(source);
  EXPECT_TRUE(builds(reply));
  EXPECT_TRUE(logs(reply, "test.cl:2:1: warning: printf: "));
  EXPECT_EQ(std::ranges::count(reply.log, '\n'), 1);
  EXPECT_EQ(build(source, "-w").log, "");
  EXPECT_TRUE(fails_with(build(source, "-Werror"), "test.cl:2:1: error: printf: "));
}

TEST(Describe, WhatCannotBeTracedIsAnErrorWithItsLine) {
  EXPECT_TRUE(fails_with(build("kernel void k(constant char* f) {\nprintf(f, 1); }"),
                         "test.cl:2:1: error: printf's format must be a constant string"));
  EXPECT_TRUE(fails_with(build("kernel void k(global int* x, ulong address) { *x =\n"
                               "tenon_dim_x((global int*)address); }"),
                         "test.cl:2:1: error: the pointer of this size query cannot be traced"));
}

} // namespace
} // namespace tenon::testing
