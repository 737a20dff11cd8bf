// Exponentials, logarithms and hyperbolic functions.
#include "exponential.h"

#define LOG10_2_HIGH BY_PRECISION(0x1.344p-2f, 0x1.34413508p-2)
#define LOG10_2_LOW BY_PRECISION(0x1.3509f8p-18f, 0x1.f79fef311f12bp-34)

EXPORT real exp(real x) {
  const Reduced reduced = reduce_for_exp(clamp(x, EXP_LOWEST, EXP_HIGHEST));
  return scale(mad(reduced.rest, exp_fit(reduced.rest), REAL(1)), reduced.exponent);
}

EXPORT real exp2(real x) {
  x = clamp(x, REAL(-EXPONENT_BIAS - FRACTION_BITS - 2), REAL(EXPONENT_BIAS + 2));
  const real rounded = x + EXPONENT_ROUNDER;
  const real rest = x - (rounded - EXPONENT_ROUNDER);
  return scale(mad(rest, exp2_fit(rest), REAL(1)), bits_of(rounded));
}

EXPORT real exp10(real x) {
  x = clamp(x, EXP_LOWEST * REAL(M_LOG10E), EXP_HIGHEST * REAL(M_LOG10E));
  const Reduced reduced = reduce(x, REAL(M_LN10 * M_LOG2E), LOG10_2_HIGH, LOG10_2_LOW);
  return scale(1 + small_expm1(reduced.rest * REAL(M_LN10)), reduced.exponent);
}

// Above this, 1 is nothing beside e^x.
#define EXP_DWARFS_ONE BY_PRECISION(20.0f, 40.0)

// For an x no further from zero than that.
HELPER real moderate_expm1(Reduced x) {
  const real power = as_real((x.exponent - EXPONENT_BIAS) << FRACTION_BITS);
  return mad(small_expm1(x.rest), power, power - 1);
}

EXPORT real expm1(real x) {
  const Reduced reduced = reduce_for_exp(clamp(x, -EXP_DWARFS_ONE, EXP_HIGHEST));
  const real large = scale(1 + small_expm1(reduced.rest), reduced.exponent);
  return copysign(x > EXP_DWARFS_ONE ? large : moderate_expm1(reduced), x);
}

HELPER real half_of_exp(Reduced x) {
  return scale(1 + small_expm1(x.rest), x.exponent - 1);
}

EXPORT real cosh(real x) {
  const real growing = half_of_exp(reduce_for_exp(min(EXP_HIGHEST, fabs(x))));
  return growing + REAL(0.25) / growing;
}

EXPORT real sinh(real x) {
  const Reduced reduced = reduce_for_exp(min(EXP_HIGHEST, fabs(x)));
  const real t = moderate_expm1(reduced);
  return copysign(fabs(x) > EXP_DWARFS_ONE ? half_of_exp(reduced) : (t + t / (t + 1)) / 2, x);
}

EXPORT real tanh(real x) {
  const real t = moderate_expm1(reduce_for_exp(min(EXP_DWARFS_ONE, 2 * fabs(x))));
  return copysign(t / (t + 2), x);
}

// log(1 + f) - f is the product of the two parts, which lets the caller fuse it with an addition.
HELPER Pair log1p_excess(real f) {
#if REAL_BITS == 32
  return (Pair){f * f, log1p_fit(f)};
#else
  const real s = f / (2 + f);
  return (Pair){s, mad(s * s, atanh_fit(s * s), -f)};
#endif
}

HELPER real small_log1p(real f) {
  const Pair excess = log1p_excess(f);
  return mad(excess.high, excess.low, f);
}

EXPORT real log(real x) {
  const Split split = split_for_log(x);
  return mad(split.exponent, REAL(M_LN2), small_log1p(split.fraction));
}

EXPORT real log2(real x) {
  const Split split = split_for_log(x);
  return mad(small_log1p(split.fraction), REAL(M_LOG2E), split.exponent);
}

EXPORT real log10(real x) {
  const Split split = split_for_log(x);
  const Pair excess = log1p_excess(split.fraction);
  const real small = mad(split.exponent, LOG10_2_LOW, excess.high * excess.low * REAL(M_LOG10E));
  return mad(split.exponent, LOG10_2_HIGH, mad(split.fraction, REAL(M_LOG10E), small));
}

EXPORT real log1p(real x) {
  const real sum = 1 + x;
  const Split split = split_normal(sum);
  const Pair excess = log1p_excess(split.fraction);
  const real small = mad(split.exponent, LN2_LOW, (x - (sum - 1)) / sum);
  const real result =
      mad(split.exponent, LN2_HIGH, split.fraction + mad(excess.high, excess.low, small));
  if (unlikely(!is_positive_finite(sum)))
    return sum == 0 ? -INFINITY : sum > 0 ? INFINITY : NAN;
  return copysign(result, x);
}

// Above this, x + sqrt(x^2 +- 1) is 2 x.
#define DWARFS_ONE REAL(0x1p60)

EXPORT real asinh(real x) {
  const real a = fabs(x);
  const real excess = a + a * a / (1 + sqrt(mad(a, a, REAL(1))));
  const bool large = a > DWARFS_ONE;
  return copysign(log1p(large ? a : excess) + (large ? REAL(M_LN2) : 0), x);
}

EXPORT real acosh(real x) {
  const real t = x - 1;
  const real excess = t + sqrt(mad(t, t, 2 * t));
  const bool large = x > DWARFS_ONE;
  return x < 1 ? NAN : log1p(large ? x : excess) + (large ? REAL(M_LN2) : 0);
}

EXPORT real atanh(real x) {
  const real a = fabs(x);
  return a > 1 ? NAN : copysign(log1p(2 * a / (1 - a)) / 2, x);
}
