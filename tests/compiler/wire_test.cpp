#include "formats/wire.h"

#include <random>

#include "compiler_process.h"
#include "formats/abi_bytes.h"

namespace tenon::testing {
namespace {

using formats::FormatError;

formats::BuildReply rich_reply() {
  return build(R"(
    typedef struct { int a; union { float3 v; char c[3]; } u; } S;
    global int n = 3, *global p = &n;
    kernel __attribute__((reqd_work_group_size(1, 2, 3)))
    void k(S s, global S* all, local int* l) { printf("%v2hld %s", (int2)*p, "x"); })",
               "-cl-std=CL3.0");
}

TEST(Wire, ARequestSurvives) {
  const formats::GenerateRequest request{.module = {1, 2, 3},
                                         .kernel = rich_reply().abi.kernels.at(0),
                                         .variant = {true, false, {8, 4, 1}, {{1, {9, 9}}}},
                                         .target = formats::CpuTarget{"znver3", 16},
                                         .settings = {formats::CheckLevel::Races, true, false}};
  const auto back =
      std::get<formats::GenerateRequest>(formats::decode_request(formats::encode(request)));
  EXPECT_EQ(back.module, request.module);
  EXPECT_EQ(back.variant, request.variant);
  EXPECT_EQ(back.kernel.printf_calls, request.kernel.printf_calls);
  EXPECT_EQ(back.kernel.arguments.at(0).type, back.kernel.arguments.at(1).type);
  EXPECT_EQ(std::get<formats::CpuTarget>(back.target).name, "znver3");
  EXPECT_EQ(formats::encode(back), formats::encode(request));
}

TEST(Wire, WhatGpusAndSpirvAddSurvives) {
  const auto twice = [](const formats::Request& request) {
    return formats::decode_request(formats::encode(request));
  };
  const formats::BuildRequest build{.features = {{"a"}, {"b"}, 16, {8, 16}, 64, true, 310},
                                    .spirv = {{{1, 2}, {{7, {3}}}}}};
  const auto built = std::get<formats::BuildRequest>(twice(build));
  EXPECT_EQ(built.features, build.features);
  EXPECT_EQ(built.spirv.at(0).specializations.at(0).value, Bytes{3});

  const formats::GenerateRequest generate{.variant = {.bypasses_cache = true,
                                                      .items_per_thread = {4, 1, 1},
                                                      .aligned_buffers = true,
                                                      .global_size = {5, 6, 7}},
                                          .target = formats::PtxTarget{"sm_90"}};
  const auto generated = std::get<formats::GenerateRequest>(twice(generate));
  EXPECT_EQ(generated.variant, generate.variant);
  EXPECT_EQ(std::get<formats::PtxTarget>(generated.target).architecture, "sm_90");
}

TEST(Wire, AnImageSurvives) {
  const formats::GenerateReply reply{.outcome = formats::Outcome::Success,
                                     .image = {{{Bytes(16, 0x90), 64, link::Access::ReadExecute}},
                                               {{"own", 0, 4, 12}, {"import", std::nullopt}},
                                               {{1, 0, -4, 35, 32, link::Part::High, true}}},
                                     .footprint = {8, 100, true, 200}};
  const auto back = std::get<formats::GenerateReply>(formats::decode_reply(formats::encode(reply)));
  EXPECT_EQ(back.image.symbols.at(0).segment, 0U);
  EXPECT_EQ(back.image.symbols.at(1).segment, std::nullopt);
  EXPECT_EQ(back.image.relocations.at(0).addend, -4);
  EXPECT_EQ(back.footprint.stack_bytes, 200U);
  EXPECT_EQ(formats::encode(back), formats::encode(reply));
}

TEST(Wire, WhatIsOutOfRangeIsRefused) {
  using Damage = void (*)(abi::ProgramAbi&);
  const abi::ProgramAbi whole = rich_reply().abi;
  EXPECT_NO_THROW(formats::decode_abi(formats::encode_abi(whole)));
  for (const Damage damage : std::initializer_list<Damage>{
           [](auto& p) { p.kernels[0].block_size -= 1; },
           [](auto& p) { p.kernels[0].arguments[0].offset = UINT32_MAX; },
           [](auto& p) { p.kernels[0].arguments[1].size = 4; },
           [](auto& p) { p.kernels[0].arguments[1].kind = abi::ArgumentKind{9}; },
           [](auto& p) { p.kernels[0].bindings[0].argument = 0; },
           [](auto& p) { p.kernels[0].bindings.back().argument = 2; },
           [](auto& p) { p.kernels[0].allocations[0].element_size = 0; },
           [](auto& p) { p.kernels[0].printf_calls[0].arguments[0].lanes = 5; },
           [](auto& p) { p.variables[0].size = 3; },
           [](auto& p) { p.variables[1].addresses[0].offset = 1; },
           [](auto& p) { p.variables[1].addresses[0].variable = 2; }}) {
    abi::ProgramAbi damaged = whole;
    damage(damaged);
    EXPECT_THROW(formats::decode_abi(formats::encode_abi(damaged)), FormatError);
  }
}

TEST(Wire, DamagedBytesAreRefusedOrStillAMessage) {
  formats::BuildReply reply = rich_reply();
  reply.module.clear();
  const Bytes whole = formats::encode(reply);
  EXPECT_THROW(formats::decode_request(whole), FormatError);
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    Bytes bytes = whole;
    bytes[random() % bytes.size()] = random();
    bytes.resize(round % 4 == 0 ? random() % bytes.size() : bytes.size());
    try {
      const Bytes again = formats::encode(formats::decode_reply(bytes));
      EXPECT_EQ(formats::encode(formats::decode_reply(again)), again);
    } catch (const FormatError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

} // namespace
} // namespace tenon::testing
