// Options, logs, includes, linking, and what is refused.
#include <fstream>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "compiler_process.h"

namespace tenon::testing {
namespace {

namespace fs = std::filesystem;
using formats::BuildGoal;
using formats::Outcome;

constexpr const char* empty_kernel = "kernel void k() {}\n";

class Folder {
public:
  Folder() {
    std::string name = fs::temp_directory_path() / "tenon test XXXXXX";
    path = mkdtemp(name.data());
  }
  ~Folder() { fs::remove_all(path); }

  void write(const fs::path& name, std::string_view text) const {
    fs::create_directories((path / name).parent_path());
    std::ofstream(path / name) << text;
  }

  fs::path path;
};

Bytes object(std::string source) {
  formats::BuildRequest request = request_for(std::move(source));
  request.goal = BuildGoal::Object;
  formats::BuildReply reply = build(request);
  EXPECT_TRUE(builds(reply));
  return reply.module;
}

formats::BuildReply link(std::vector<Bytes> modules, BuildGoal goal = BuildGoal::Executable) {
  return build({.modules = std::move(modules), .goal = goal, .settings = {.verify = true}});
}

TEST(Build, ACleanSourceLeavesAnEmptyLog) {
  const auto reply = build("kernel void k(global float* x) { x[get_global_id(0)] = sqrt(2.f); }");
  EXPECT_TRUE(builds(reply));
  EXPECT_EQ(reply.log, "");
  EXPECT_TRUE(reply.repeatable);
}

TEST(Build, TheLogShowsTheLineAndACaret) {
  const auto reply = build("kernel void k() {\n  int x = oops;\n}");
  EXPECT_TRUE(fails_with(reply, "test.cl:2:11: error: use of undeclared identifier 'oops'"));
  EXPECT_TRUE(logs(reply, "  int x = oops;\n      |           ^"));
}

TEST(Build, TakesFilesAsPeopleSaveThem) {
  EXPECT_TRUE(builds(build("\xEF\xBB\xBF// caf\xE9\r\nkernel void k() \\\r\n{}")));
}

TEST(Build, MacrosFollowTheFeaturesAlone) {
  formats::BuildRequest request = request_for(R"(
    #if defined(cl_khr_fp16) || defined(cl_khr_fp64) || defined(cl_intel_subgroups) || \
        defined(__IMAGE_SUPPORT__) || defined(__opencl_c_pipes) || !defined(cl_vendor_own)
    #error macros
    #endif
    kernel void k() { char single[sizeof(0.1) == 4 ? 1 : -1]; })");
  request.features = {.extensions = {"cl_vendor_own"}};
  for (const char* options : {"", "-cl-std=CL1.1", "-cl-std=CL3.0"}) {
    request.options = options;
    EXPECT_TRUE(builds(build(request))) << options;
  }
}

TEST(Build, ExtensionsHoldInEveryVersion) {
  formats::BuildRequest request = request_for(R"(
    #pragma OPENCL EXTENSION cl_khr_subgroups : enable
    #pragma OPENCL EXTENSION cl_khr_subgroup_shuffle : enable
    #pragma OPENCL EXTENSION cl_vendor_own : enable
    kernel void k(global int* x) { *x = sub_group_shuffle(cl_khr_subgroups, 1); })");
  request.features = {
      .extensions = {"cl_khr_subgroups", "cl_khr_subgroup_shuffle", "cl_vendor_own"},
      .sub_group_size = 16};
  request.options = "-Werror";
  EXPECT_TRUE(builds(build(request)));
  request.sources[0].text += "\n#pragma OPENCL EXTENSION cl_vendor_other : enable";
  EXPECT_TRUE(fails_with(build(request), "cl_vendor_other"));
}

TEST(Build, Version31NeedsADeviceThatHasIt) {
  formats::BuildRequest request =
      request_for("kernel void k() { char c[__OPENCL_C_VERSION__ == CL_VERSION_3_1 ? 1 : -1]; }",
                  "-cl-std=CL3.1 -Werror");
  EXPECT_TRUE(fails_with(build(request), "does not support -cl-std=CL3.1"));
  request.features.version = 310;
  EXPECT_TRUE(builds(build(request)));
}

TEST(Build, ARareBuiltinMayBeNamedByAMacro) {
  formats::BuildRequest request = request_for(R"(
    #define SHUFFLE(vendor) vendor##_sub_group_shuffle
    kernel void k(global int* x) { *x = SHUFFLE(intel)(*x, 1); })",
                                              "-cl-std=CL3.0");
  request.features = {
      .extensions = {"cl_intel_subgroups"}, .sub_group_size = 16, .max_group_size = 64};
  const auto reply = build(request);
  EXPECT_TRUE(builds(reply));
  EXPECT_EQ(reply.log, "");
}

TEST(Build, NewerErrorsStayWarnings) {
  const char* source = R"(
    void f(global int* p) {}
    int g() { return; }
    kernel void k(global float* x) { f(x); long n = x; const implicit = g(); })";
  EXPECT_TRUE(builds(build(source)));
  EXPECT_TRUE(logs(build(source), "warning: incompatible pointer types"));
  EXPECT_EQ(build(source, "-w").log, "");
  EXPECT_TRUE(fails_with(build(source, "-Werror"), "error: incompatible pointer types"));
}

TEST(Build, InlineFunctionsNeedNoOtherDefinition) {
  const std::string helper = "inline int twice(int x) { return 2 * x; }\n";
  EXPECT_TRUE(builds(link({object(helper + "kernel void a(global int* x) { *x = twice(1); }"),
                           object(helper + "kernel void b(global int* x) { *x = twice(2); }")})));
}

TEST(Options, AllStandardOnesAreAccepted) {
  for (const char* options :
       {"-cl-single-precision-constant -cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt",
        "-cl-opt-disable -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp",
        "-cl-mad-enable -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only",
        "\t-cl-fast-relaxed-math\n-g -cl-kernel-arg-info -Werror ", "-cl-std=CL1.0",
        "-cl-std=CL2.0", "-cl-std=CLC++", "-cl-std=clc++2021",
        "-cl-nv-verbose -cl-nv-maxrregcount 64 -cl-nv-opt-level=3"}) {
    const auto reply = build(empty_kernel, options);
    EXPECT_TRUE(builds(reply)) << options;
    EXPECT_EQ(reply.log, "") << options;
  }
}

TEST(Options, QuotesAndSpaces) {
  EXPECT_TRUE(builds(
      build("kernel void k() { char c[A + B + C + sizeof S == E ? 1 : -1]; T t; }",
            R"x(-D A=1 -DB="(1 + 1)" -D 'C=3 * 1' -DE='\n' -DS=\"abc\" -DT=unsigned\ int)x")));
}

TEST(Options, BadOnesAreNamed) {
  for (const auto& [options, message] : std::map<std::string, std::string>{
           {"-cl-make-it-fast", "unknown build option '-cl-make-it-fast'"},
           {"-load x.so", "unknown build option '-load'"},
           {"-cl-std=CL7.0", "unknown language version 'CL7.0'"},
           {"-DX=\"1", "never closed"},
           {"-I", "'-I' needs a value"}}) {
    const auto reply = build(empty_kernel, options);
    EXPECT_EQ(reply.outcome, Outcome::InvalidOptions) << options;
    EXPECT_TRUE(logs(reply, message));
  }
}

TEST(Includes, AFolderInAHeadersPlaceIsListed) {
  const Folder folder;
  folder.write("first/n.h/inside", "");
  folder.write("second/n.h", "");
  formats::BuildRequest request = request_for("#include <n.h>", "-Ifirst -Isecond");
  request.working_folder = folder.path;
  const auto listed = build(request).dependencies;
  const auto found =
      std::ranges::find(listed, (folder.path / "first/n.h").string(), &formats::Dependency::path);
  ASSERT_NE(found, listed.end());
  EXPECT_TRUE(found->exists);
  EXPECT_EQ(found->hash_low | found->hash_high, 0U);
}

TEST(Includes, FoundAndMissingFilesAreListed) {
  const Folder folder;
  const std::string text = "#define N 3\n";
  folder.write("second one/n.h", text);
  folder.write("first/other.h", "");
  formats::BuildRequest request = request_for("#include <n.h>\nkernel void k() { int a[N]; }",
                                              "-I absent -Ifirst -I \"second one\"");
  request.working_folder = folder.path;
  const auto reply = build(request);
  ASSERT_TRUE(builds(reply));

  std::map<fs::path, formats::Dependency> listed;
  for (const formats::Dependency& dependency : reply.dependencies)
    listed[fs::path(dependency.path).lexically_relative(folder.path)] = dependency;
  EXPECT_FALSE(listed.at("absent").exists);
  EXPECT_FALSE(listed.at("first/n.h").exists);
  EXPECT_FALSE(listed.contains("first/other.h"));
  const formats::Dependency& found = listed.at("second one/n.h");
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  EXPECT_TRUE(found.exists && found.hash_low == hash.low64 && found.hash_high == hash.high64);
}

TEST(Includes, ASourceWithNoneDependsOnNothing) {
  const auto reply = build(empty_kernel);
  for (const formats::Dependency& dependency : reply.dependencies)
    ADD_FAILURE() << dependency.path;
  EXPECT_TRUE(builds(reply));
}

TEST(Includes, InputHeadersComeBeforeTheDisk) {
  const Folder folder;
  folder.write("lib/a.h", "#error from the disk\n");
  formats::BuildRequest request =
      request_for("#include \"lib/a.h\"\n#include <lib/a.h>\nkernel void k() { T t; }", "-I.");
  request.working_folder = folder.path;
  request.headers = {{"lib/a.h", "#pragma once\ntypedef struct { int x; } T;"},
                     {"lib/a.h", "#error the second\n"}};
  EXPECT_TRUE(builds(build(request)));
}

TEST(Includes, TheClockMakesABuildUnrepeatable) {
  EXPECT_FALSE(build("constant char when[] = __TIME__;").repeatable);
}

TEST(Link, ObjectsAndLibraries) {
  const Bytes caller = object("int f(int); kernel void k(global int* x) {\n *x = f(*x); }");
  const Bytes f = object("int g(int); int f(int x) { return g(x); }");
  const Bytes g = object("int g(int x) { return x + 1; }");
  const auto library = link({f, g}, BuildGoal::Library);
  ASSERT_TRUE(builds(library));
  const auto program = link({library.module, caller});
  ASSERT_TRUE(builds(program));
  EXPECT_EQ(program.abi.kernels.at(0).arguments.at(0).type_name, "int*");

  EXPECT_TRUE(fails_with(link({caller}), "test.cl:2:7: error: function 'f' is not defined"));
  EXPECT_TRUE(fails_with(link({caller, f, g, g}), "'g' is defined more than once"));
  EXPECT_TRUE(fails_with(link({caller, object("float f(float x) { return x; }")}),
                         "does not match the definition of 'f'"));
  EXPECT_TRUE(fails_with(link({Bytes(64, 7)}), "cannot be read"));
}

TEST(Refused, WithALineAtBuildTime) {
  for (const auto& [source, message] : std::map<std::string, std::string>{
           {"int f(int x) {\nreturn x ? f(x - 1) : 0; } kernel void k() { f(3); }",
            "test.cl:2:12: error: recursion"},
           {"void g(); void f() { g(); } void g() {\nf(); } kernel void k() { f(); }",
            "test.cl:2:1: error: recursion"},
           {"kernel void k() {\n__asm__(\"nop\"); }", "test.cl:2:1: error: inline assembly"},
           {"kernel void k() {\n__builtin_trap(); }", "test.cl:2:1: error: this compiler built-in"},
           {"kernel void k(int n) { private char* p =\n__builtin_alloca(n); }",
            "test.cl:2:1: error: private memory must have a size"},
           {"extern constant int n; kernel void k(global int* x) { *x =\nn; }",
            "test.cl:2:1: error: variable 'n' is not defined"}})
    EXPECT_TRUE(fails_with(build(source), message)) << source;
}

TEST(Refused, NotWhenNoKernelUsesIt) {
  EXPECT_TRUE(builds(build("int f(int); int g(int x) { return g(f(x)); } kernel void k() {}")));
}

TEST(Refused, InliningThatWouldNeverEnd) {
  std::string source = "int f0(int x) { return x * x; }\n";
  for (int level = 1; level <= 80; ++level)
    source += fmt::format("int f{0}(int x) {{ return f{1}(f{1}(x)); }}\n", level, level - 1);
  EXPECT_TRUE(fails_with(build(source + "kernel void k(global int* x) { *x = f80(*x); }"),
                         "kernel 'k' has more than"));
}

TEST(Server, LongChainsBuild) {
  std::string sum = "kernel void k(global int* x) { *x = 0";
  for (int term = 0; term < 20000; ++term)
    sum += " + x[1]";
  EXPECT_TRUE(builds(build(sum + "; }")));
}

TEST(Server, ACrashFailsOnlyItsRequest) {
  const CompilerProcess compiler;
  const auto crash = compiler.build(
      request_for("kernel void k(global int* x) { *x = " + std::string(2'000'000, '!') + "1; }"));
  EXPECT_TRUE(fails_with(crash, "the compiler crashed"));
  EXPECT_TRUE(builds(compiler.build(request_for(empty_kernel))));
}

TEST(Server, AnswersADamagedRequest) {
  const CompilerProcess compiler;
  compiler.send(Bytes(40, 0xff));
  EXPECT_TRUE(fails_with(std::get<formats::BuildReply>(compiler.receive()), "damaged"));
  EXPECT_TRUE(builds(compiler.build(request_for(empty_kernel))));
}

} // namespace
} // namespace tenon::testing
