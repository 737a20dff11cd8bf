// What the PTX of specialised variants is made of. Each is also assembled, where ptxas is
// installed.
#include <cstdio>
#include <cstdlib>

#include "compiler_process.h"

namespace tenon::testing {
namespace {

struct Ptx {
  std::string text;
  abi::GpuFootprint footprint;

  size_t count(std::string_view part) const {
    size_t found = 0;
    for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
      ++found;
    return found;
  }
};

class PtxCode : public ::testing::Test {
protected:
  // A hot variant's, or with no size the generic one's.
  Ptx generate(const std::string& source, abi::Extent size = {}, abi::Extent group = {},
               const std::string& options = "") {
    static const CompilerProcess compiler;
    formats::BuildRequest request = request_for(source, "-cl-std=CL3.0 " + options);
    request.features.c_features.insert(request.features.c_features.end(),
                                       {"__opencl_c_subgroups", "__opencl_c_atomic_order_acq_rel",
                                        "__opencl_c_atomic_order_seq_cst",
                                        "__opencl_c_atomic_scope_device"});
    request.features.sub_group_size = 32;
    request.features.max_group_size = 1024;
    const formats::BuildReply program = compiler.build(request);
    if (program.outcome != formats::Outcome::Success)
      throw std::runtime_error(program.log);

    abi::Variant variant{.group_size = group, .global_size = size};
    variant.small_ids = variant.no_alias = variant.plain_range = variant.aligned_buffers =
        size[0] != 0;
    compiler.send(
        formats::encode(formats::GenerateRequest{program.module, program.abi.kernels.at(0), variant,
                                                 formats::PtxTarget{"sm_90"}, request.settings}));
    const auto reply = std::get<formats::GenerateReply>(compiler.receive());
    if (reply.outcome != formats::Outcome::Success)
      throw std::runtime_error(reply.log);
    texts_.emplace_back(reply.gpu_code.begin(), reply.gpu_code.end());
    return {texts_.back(), reply.gpu_footprint};
  }

  // NOLINTBEGIN(bugprone-command-processor): the commands are constants.
  void TearDown() override {
    if (std::system("command -v ptxas >/dev/null") != 0)
      GTEST_SKIP() << "the PTX was checked, but not assembled: ptxas is not on PATH";
    for (const std::string& text : texts_) {
      FILE* assembler = popen("ptxas -arch=sm_90 -o /dev/null -", "w");
      std::fputs(text.c_str(), assembler);
      EXPECT_EQ(pclose(assembler), 0) << text;
    }
  }
  // NOLINTEND(bugprone-command-processor)

private:
  std::vector<std::string> texts_;
};

constexpr abi::Extent line{1 << 22, 1, 1};
constexpr abi::Extent square{2048, 2048, 1};
constexpr abi::Extent one{1, 1, 1};

TEST_F(PtxCode, AStreamGetsWideReadOnlyLoads) {
  const std::string source = R"(kernel void k(global float* to, global float* from) {
    to[get_global_id(0)] = 2 * from[get_global_id(0)]; })";
  const Ptx hot = generate(source, line);
  EXPECT_EQ(hot.footprint.items_per_thread, (abi::Extent{4, 1, 1}));
  EXPECT_EQ(hot.count("ld.global.nc.v4"), 1);
  EXPECT_EQ(hot.count("st.global.v4"), 1);
  EXPECT_EQ(hot.count(".reqntid 128, 1, 1"), 1);
  EXPECT_EQ(generate(source).count("ld.global.nc"), 0); // The two may be one buffer.
  EXPECT_EQ(generate(source, {4096, 1, 1}).footprint.items_per_thread, one);
}

TEST_F(PtxCode, MemoryThatMayBeWrittenIsNotReadOnly) {
  EXPECT_EQ(generate(R"(kernel void k(global int* a, global int* b, int n) {
    int i = get_global_id(0); (n ? a : b)[i + 1] = a[i] + b[i]; })",
                     line)
                .count(".nc"),
            0);
  EXPECT_EQ(generate(R"(kernel void k(global int* restrict a, global int* global* kept) {
    kept[0] = a; kept[1][0] = 1; kept[1][1] = a[0]; })",
                     line)
                .count(".nc"),
            0);
}

TEST_F(PtxCode, AProductOfMatricesIsBlockedInRegisters) {
  const Ptx ptx = generate(R"(kernel void k(global float* a, global float* b, global float* c) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int i = 0; i < 2048; i++) sum += a[y * 2048 + i] * b[i * 2048 + x];
    c[y * 2048 + x] = sum; })",
                           square);
  EXPECT_EQ(ptx.count("ld.global"), ptx.count("ld.global.nc.v4"));
  EXPECT_GE(ptx.count("fma."), 8 * ptx.count("ld.global"));
}

TEST_F(PtxCode, AStencilsInteriorSharesItsLoads) {
  const Ptx ptx = generate(R"(kernel void k(global float* to, global float* from) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int j = -1; j <= 1; j++)
      for (int i = -1; i <= 1; i++)
        sum += from[clamp(y + j, 0, 2047) * 2048 + clamp(x + i, 0, 2047)];
    to[y * 2048 + x] = sum; })",
                           square);
  EXPECT_GT(ptx.footprint.items_per_thread[1], 1);
  EXPECT_GT(ptx.count("ld.global.nc.v4"), 0);
}

TEST_F(PtxCode, WorkItemsThatMayWaitForOneAnotherKeepTheirThreads) {
  for (const std::string statement :
       {"atomic_inc(a + 1);", "a[i] = ((volatile global int*)a)[i + 1];",
        "a[i] = sub_group_reduce_add(a[i]);", "if (a[i]) barrier(CLK_LOCAL_MEM_FENCE);"})
    EXPECT_EQ(
        generate("kernel void k(global int* a) { int i = get_global_id(0); " + statement + "}",
                 line, {256, 1, 1})
            .footprint.items_per_thread,
        one)
        << statement;
}

TEST_F(PtxCode, AtomicsHaveTheirScopesAndOrders) {
  const auto of = [&](const std::string& statement) {
    return generate("kernel void k(global atomic_int* a, global int* b) {" + statement + "}");
  };
  // The assembler combines a warp's operations only if they are of this plain kind.
  const Ptx relaxed = of("atomic_add(b, 2);");
  EXPECT_EQ(relaxed.count("atom.global.add"), 1);
  EXPECT_EQ(relaxed.count("fence"), 0);
  const Ptx ordered = of("*b = atomic_fetch_add(a, 2);");
  EXPECT_EQ(ordered.count("fence.sc.gpu"), 1);
  EXPECT_EQ(ordered.count("fence."), 2);
  const std::string in_group =
      "atomic_fetch_add_explicit(a, 2, memory_order_release, memory_scope_work_group);";
  const Ptx narrow = of("a += get_group_id(0);" + in_group);
  EXPECT_EQ(narrow.count("fence."), 1);
  EXPECT_EQ(narrow.count(".cta;"), 1);
  EXPECT_EQ(of(in_group).count(".gpu;"), 1); // Its groups may be cut into several blocks.
}

TEST_F(PtxCode, DivisionIsExactOnlyOnRequest) {
  const std::string source = R"(kernel void k(global float* a) {
    if (a[2] > 0) a[0] = a[0] / a[1] + (a[3] > 0 ? sqrt(a[3]) : 1); })";
  const Ptx usual = generate(source);
  EXPECT_EQ(usual.count("div.full"), 1);
  EXPECT_EQ(usual.count("sqrt.approx"), 1);
  const Ptx exact = generate(source, {}, {}, "-cl-fp32-correctly-rounded-divide-sqrt");
  EXPECT_EQ(exact.count("div.rn"), 1);
  EXPECT_EQ(exact.count("sqrt.rn"), 1);
}

TEST_F(PtxCode, AStructIsReadWhereItLies) {
  EXPECT_EQ(generate(R"(typedef struct { float4 rows[9]; int n; } S;
    kernel void k(global float4* a, S s) { a[0] = s.rows[s.n] + s.rows[1]; })")
                .count(".local"),
            0);
}

TEST_F(PtxCode, AFloatsRegisterIsCutDownBeforeANarrowStore) {
  const Ptx ptx = generate("kernel void k(global short* a, float x) { *a = as_int(x + 1); }");
  EXPECT_EQ(ptx.count("cvt.u16.u32"), 1);
  const Ptx generic =
      generate("kernel void k(global ulong* a, float x) { *(short*)*a = as_int(x + 1); }");
  EXPECT_EQ(generic.count("cvt.u16.u32"), 1);
}

TEST_F(PtxCode, ANarrowIndexKeepsItsConstant) {
  const Ptx ptx = generate(R"(kernel void k(global int* a, int i) {
    a[0] = a[(char)(i * 64 + 123)]; })");
  EXPECT_EQ(ptx.count("+492]"), 0);
}

TEST_F(PtxCode, OneIndexIntoTwoTypesIsTwoAddresses) {
  const Ptx ptx = generate(R"(kernel void k(global int* to, global ushort* from) {
    uint i = get_group_id(1);
    *to = 31 * convert_uint4(((global ushort4*)from)[i]).x + from[i]; })",
                           square, {64, 1, 1});
  EXPECT_EQ(ptx.count("ld.global"), 2);
}

TEST_F(PtxCode, ExtremesAreWholeWords) {
  const Ptx ptx =
      generate("kernel void k(global short* a) { a[0] = clamp(a[1], a[2], (short)-3); }");
  EXPECT_EQ(ptx.count("max.s32") + ptx.count("min.s32"), 2);
}

TEST_F(PtxCode, AWarpMeetsBeforeACollective) {
  const auto of = [&](const std::string& call) {
    return generate("kernel void k(global int* a) { if (a[get_local_id(0)]) *a = " + call + "; }");
  };
  EXPECT_EQ(of("sub_group_reduce_add(a[1])").count("bar.warp.sync"), 1);
  EXPECT_EQ(of("get_sub_group_id()").count("bar.warp.sync"), 0);
}

} // namespace
} // namespace tenon::testing
