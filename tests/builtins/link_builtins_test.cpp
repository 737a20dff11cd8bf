#include "compiler/builtins/link_builtins.h"

#include <gtest/gtest.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>

#include "compiler/builtins/image_functions.h"
#include "compiler/primitives.h"

namespace tenon::compiler {
namespace {

using namespace llvm;

// Those that x86 does inline, in vectors too.
bool is_allowed(Intrinsic::ID id, const LibraryMode& mode) {
  using enum Intrinsic::IndependentIntrinsics;
  if (id == fma)
    return mode.has_fma;
  static constexpr Intrinsic::ID allowed[] = {
      abs,        assume,     bswap,      bitreverse, ceil,           copysign,    ctlz,
      ctpop,      cttz,       fabs,       floor,      fmuladd,        fshl,        fshr,
      maxnum,     minnum,     sadd_sat,   ssub_sat,   uadd_sat,       usub_sat,    smax,
      smin,       umax,       umin,       sqrt,       trunc,          roundeven,   rint,
      is_fpclass, fptosi_sat, maximumnum, minimumnum, lifetime_start, lifetime_end};
  return is_contained(allowed, id);
}

struct Case {
  const char* standard;
  LibraryMode mode;
};

class EveryOverload : public testing::TestWithParam<Case> {};

TEST_P(EveryOverload, BecomesPlainCode) {
  const auto [standard, mode] = GetParam();
  LLVMContext context;
  SMDiagnostic problem;
  const auto module = parseIRFile(std::string(CALLS_FOLDER) + standard + ".bc", problem, context);
  ASSERT_TRUE(module) << problem.getMessage().str();
  ASSERT_GT(module->size(), 10000U);

  Diagnostics diagnostics({});
  link_builtins(*module, mode, diagnostics);
  EXPECT_EQ(diagnostics.log(), "");
  EXPECT_FALSE(verifyModule(*module, &errs()));
  for (const Function& function : *module) {
    const std::string name = function.getName().str();
    if (function.isIntrinsic())
      EXPECT_TRUE(is_allowed(function.getIntrinsicID(), mode)) << name;
    else
      EXPECT_EQ(function.isDeclaration(), primitive_named(name) ||
                                              sub_group_primitive_named(name) ||
                                              builtins::is_image_builtin(function))
          << name;
    for (const Instruction& instruction : instructions(function)) {
      EXPECT_NE(instruction.getOpcode(), Instruction::FRem) << name;
      if (const auto* call = dyn_cast<CallInst>(&instruction))
        EXPECT_EQ(call->getCallingConv(), call->getCalledFunction()->getCallingConv()) << name;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Builtins, EveryOverload,
                         testing::Values(Case{"CL1.2", {.has_fma = false}},
                                         Case{"CL3.0", {.relaxed = true}},
                                         Case{"CL3.0-generic", {}}));

TEST(Builtins, OtherOverloadsOfTheirNamesAreNotBuiltIn) {
  EXPECT_TRUE(is_builtin("_Z3expDv4_f"));
  for (const char* name : {"exp", "_Z3expi", "_Z3expff", "_Z3expPf", "_Z3exp5Point", "_Z3expDv5_f",
                           "_Z3minif", "_Z3dotDv8_fS_", "_Z3minDv4_fS0_", "_Z99exp", "_Z3expPU3AS",
                           "_Z12convert_boolf", "_Z13get_global_idj", "_Z", ""})
    EXPECT_FALSE(is_builtin(name)) << name;
}

TEST(Builtins, DeclarationWithAnotherResultIsAnError) {
  LLVMContext context;
  SMDiagnostic problem;
  const auto module = parseIR({"declare i32 @_Z3expf(float)", "test"}, problem, context);
  Diagnostics diagnostics({});
  link_builtins(*module, {}, diagnostics);
  EXPECT_TRUE(diagnostics.failed());
  EXPECT_NE(diagnostics.log().find("exp(float)"), std::string::npos);
  EXPECT_FALSE(verifyModule(*module, &errs()));
}

} // namespace
} // namespace tenon::compiler
