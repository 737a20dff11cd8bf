// Lets a GPU's own instructions stand in for the library's functions of floats.
#pragma once

#include <numbers>
#include <span>

#include <llvm/IR/IRBuilder.h>

namespace tenon::compiler {

inline llvm::Value* real(llvm::IRBuilderBase& b, double value) {
  return llvm::ConstantFP::get(b.getFloatTy(), value);
}

inline llvm::Value* fused(llvm::IRBuilderBase& b, llvm::Value* x, llvm::Value* y, llvm::Value* z) {
  return b.CreateIntrinsic(llvm::Intrinsic::fma, {b.getFloatTy()}, {x, y, z});
}

// In ULP: what GPUs' quick divisions and roots need to be allowed.
inline constexpr float approximation_error = 2;

// Whether this operation on floats allows that much.
bool may_approximate(const llvm::Value& value);

// Computes a function of one float or two. Those of one ignore the second.
using LaneCode = llvm::Value* (*)(llvm::IRBuilder<>&, llvm::Value*, llvm::Value*);

struct Replacement {
  enum class When : uint8_t { Always, Relaxed, Inexact };

  llvm::StringLiteral names; // Separated by spaces.
  LaneCode generate;
  When when = When::Always;
  unsigned operands = 1;
};

// Before the built-ins are linked. The first replacement that applies to a call is taken.
void replace_math_calls(llvm::Function& function, std::span<const Replacement> replacements);

// A GPU's instructions take one number at a time.
void replace_by_lane(
    llvm::Instruction& old, llvm::Value* x, llvm::Value* y,
    llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&, llvm::Value*, llvm::Value*)> generate);

// Replaces the roots and divisions that may be approximated; `rough_quotient` serves those that
// need no accuracy at the ends of the range.
void choose_approximations(llvm::Function& function, LaneCode root, LaneCode quotient,
                           LaneCode rough_quotient);

// x / y within 1.5 ULP, if y is a constant that allows it; or else null.
llvm::Value* product_with_reciprocal(llvm::IRBuilder<>& b, llvm::Value* x, llvm::Value* y);

// ---- LaneCodes that are made of a target's own ----

inline constexpr double log2_e = std::numbers::log2e;
inline constexpr double log2_10 = std::numbers::ln10 * std::numbers::log2e;

// A root that choose_approximations may replace.
llvm::Value* inexact_root(llvm::IRBuilder<>& b, llvm::Value* x, llvm::Value* y);

// base^x, from an instruction for 2^x that may flush denormals.
llvm::Value* exponential_in_parts(llvm::IRBuilder<>& b, llvm::Value* x, double log2_base,
                                  LaneCode exp2);

template <const double& log2_base, LaneCode exp2>
llvm::Value* accurate_exponential(llvm::IRBuilder<>& b, llvm::Value* x, llvm::Value* /*y*/) {
  return exponential_in_parts(b, x, log2_base, exp2);
}

template <const double& log2_base, LaneCode exp2>
llvm::Value* rough_exponential(llvm::IRBuilder<>& b, llvm::Value* x, llvm::Value* /*y*/) {
  return exp2(b, b.CreateFMul(x, real(b, log2_base)), nullptr);
}

template <const double& log2_base, LaneCode log2>
llvm::Value* rough_logarithm(llvm::IRBuilder<>& b, llvm::Value* x, llvm::Value* /*y*/) {
  return b.CreateFMul(log2(b, x, nullptr), real(b, 1 / log2_base));
}

template <LaneCode exp2, LaneCode log2>
llvm::Value* rough_power(llvm::IRBuilder<>& b, llvm::Value* x, llvm::Value* y) {
  return exp2(b, b.CreateFMul(y, log2(b, x, nullptr)), nullptr);
}

template <LaneCode sin, LaneCode cos, LaneCode quotient>
llvm::Value* rough_tangent(llvm::IRBuilder<>& b, llvm::Value* x, llvm::Value* /*y*/) {
  llvm::Value* sine = sin(b, x, nullptr);
  return quotient(b, sine, cos(b, x, nullptr));
}

} // namespace tenon::compiler
