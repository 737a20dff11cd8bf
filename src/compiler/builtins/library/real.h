// The files real_*.cl are compiled twice, with `real` as float and as double.
#pragma once

#include "library.h"
#include "polynomials.h"

#if REAL_BITS == 32
typedef float real;
typedef float2 real2;
typedef float3 real3;
typedef float4 real4;
typedef int sbits;
typedef uint ubits;
#define as_real as_float
#define power_of_two float_power_of_two
#define BY_PRECISION(if_float, if_double) (if_float)
#define LIBCLC(name) "libclc_" name "_f"
#else
typedef double real;
typedef double2 real2;
typedef double3 real3;
typedef double4 real4;
typedef long sbits;
typedef ulong ubits;
#define as_real as_double
#define power_of_two double_power_of_two
#define BY_PRECISION(if_float, if_double) (if_double)
#define LIBCLC(name) "libclc_" name "_d"
#endif

#define REAL(constant) ((real)(constant))
#define FRACTION_BITS BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)
#define FRACTION_MASK (((ubits)1 << FRACTION_BITS) - 1)
#define SMALLEST_NORMAL BY_PRECISION(FLT_MIN, DBL_MIN)
#define LARGEST_BELOW_ONE BY_PRECISION(0x1.fffffep-1f, 0x1.fffffffffffffp-1)

#define PI REAL(M_PI)

// Adding this to a small number rounds it to an integer, which is then the sum's low bits.
#define ROUNDER BY_PRECISION(0x1.8p23f, 0x1.8p52)

// The leading part is short enough for its product with any exponent to be exact.
#define LN2_HIGH BY_PRECISION(0x1.62e4p-1f, 0x1.62e42feep-1)
#define LN2_LOW BY_PRECISION(0x1.7f7d1cp-20f, 0x1.a39ef35793c76p-33)

// A number with about twice the usual precision.
typedef struct {
  real high, low;
} Pair;

// `a` must be zero, or no smaller in magnitude than `b`.
HELPER Pair exact_sum(real a, real b) {
  const real sum = a + b;
  return (Pair){sum, b - (sum - a)};
}

HELPER Pair exact_product(real a, real b) {
  const real product = a * b;
  if (has_fma())
    return (Pair){product, fma(a, b, -product)};
  const ubits upper_half = (ubits)-1 << (FRACTION_BITS / 2 + 1);
  const real a1 = as_real(bits_of(a) & upper_half), a2 = a - a1;
  const real b1 = as_real(bits_of(b) & upper_half), b2 = b - b1;
  return (Pair){product, a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2};
}

// a - b * c, for a product close to `a`, without the product's rounding error.
HELPER real residual(real a, real b, real c) {
  if (has_fma())
    return fma(-b, c, a);
  const Pair product = exact_product(b, c);
  return a - product.high - product.low;
}

// low <= x < infinity, for a positive `low`, in one comparison.
HELPER bool is_finite_from(real low, real x) {
  return bits_of(x) - bits_of(low) < bits_of(REAL(INFINITY)) - bits_of(low);
}

HELPER bool is_positive_finite(real x) {
  return is_finite_from(as_real((ubits)1), x);
}

HELPER bool is_odd(real x) {
  return fabs(x - 2 * rint(x / 2)) == 1;
}

// x, negated if `count` is odd.
HELPER real alternate(real x, ubits count) {
  return as_real(bits_of(x) ^ count << (REAL_BITS - 1));
}

// |x| = fraction * 2^exponent with the fraction in [1, 2), for a finite x other than zero.
HELPER real split_exponent(real x, int* exponent) {
  const bool denormal = fabs(x) < SMALLEST_NORMAL;
  const ubits bits = bits_of(fabs(x) * (denormal ? REAL(0x1p64) : 1));
  *exponent = (int)(bits >> FRACTION_BITS) - (denormal ? EXPONENT_BIAS + 64 : EXPONENT_BIAS);
  return as_real((bits & FRACTION_MASK) | bits_of(REAL(1)));
}
