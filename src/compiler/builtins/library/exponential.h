// The parts that exponentials, logarithms and powers are made of.
#pragma once

#include "real.h"

// Beyond these, e^x is zero or infinite even when halved.
#define EXP_LOWEST BY_PRECISION(-105.0f, -747.0)
#define EXP_HIGHEST BY_PRECISION(90.0f, 711.0)

// A result in the making: a function of `rest`, times a power of two.
typedef struct {
  real rest;
  ubits exponent; // In the low bits, plus twice the bias.
} Reduced;

#define EXPONENT_ROUNDER (ROUNDER + 2 * EXPONENT_BIAS)

// x = exponent * (step_high + step_low) + rest.
HELPER Reduced reduce(real x, real steps_per_unit, real step_high, real step_low) {
  const real rounded = mad(x, steps_per_unit, EXPONENT_ROUNDER);
  const real steps = rounded - EXPONENT_ROUNDER;
  return (Reduced){mad(steps, -step_low, mad(steps, -step_high, x)), bits_of(rounded)};
}

HELPER Reduced reduce_for_exp(real x) {
  return reduce(x, REAL(M_LOG2E), LN2_HIGH, LN2_LOW);
}

// In two factors, so that denormals and infinities come out right with no test.
HELPER real scale(real x, ubits exponent) {
  const ubits first = exponent << (FRACTION_BITS - 1) & ~FRACTION_MASK;
  return x * as_real(first) * as_real((exponent << FRACTION_BITS) - first);
}

// For a reduced x.
HELPER real small_expm1(real x) {
  return mad(x * x, expm1_fit(x), x);
}

// factor * e^x.
HELPER real scaled_exp(real factor, Pair x) {
  const Reduced reduced = reduce_for_exp(clamp(x.high, EXP_LOWEST, EXP_HIGHEST));
  // Where the high part was out of range, the low part may be anything, even NaN.
  const real low = min(max(x.low, REAL(-0x1p-10)), REAL(0x1p-10));
  return scale(mad(small_expm1(reduced.rest + low), factor, factor), reduced.exponent);
}

// x = 2^exponent * (1 + fraction), with 1 + fraction within a factor of sqrt(2) of 1.
typedef struct {
  real fraction, exponent;
} Split;

HELPER Split split_normal(real x) {
  const ubits offset = bits_of(x) - bits_of(REAL(M_SQRT1_2));
  const real fraction = as_real(bits_of(x) - (offset & ~FRACTION_MASK)) - 1;
#if REAL_BITS == 32
  return (Split){fraction, (int)offset >> FRACTION_BITS};
#else
  // 64-bit lanes have no arithmetic shift and no conversion before AVX-512.
  const ulong biased = (offset + bits_of(1.0)) >> FRACTION_BITS;
  return (Split){fraction, as_double(biased | bits_of(ROUNDER)) - (ROUNDER + EXPONENT_BIAS)};
#endif
}

HELPER Split split_positive(real x) {
  const bool denormal = x < SMALLEST_NORMAL;
  const Split split = split_normal(x * (denormal ? REAL(0x1p64) : 1));
  return (Split){split.fraction, split.exponent - (denormal ? 64 : 0)};
}

// Where the logarithm is not finite, the exponent is that value.
HELPER Split split_for_log(real x) {
  Split split = split_normal(x);
  if (unlikely(!is_finite_from(SMALLEST_NORMAL, x))) {
    const Split denormal = split_normal(x * REAL(0x1p64));
    const real special = x == 0 ? -INFINITY : x > 0 ? INFINITY : NAN;
    split = (Split){denormal.fraction, x > 0 && x < 1 ? denormal.exponent - 64 : special};
  }
  return split;
}
