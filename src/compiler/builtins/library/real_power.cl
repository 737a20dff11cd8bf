// Powers and roots.
#include "exponential.h"

// For a finite, positive x: log(1 + f) = 2 atanh(s), where s = f / (2 + f).
HELPER Pair precise_log(real x) {
  const Split split = split_positive(x);
  const real f = split.fraction;
  const real reciprocal = 1 / (2 + f);
  const real s = f * reciprocal;
  const real s_low = residual(mad(s, REAL(-2), f), s, f) * reciprocal;
  const Pair square = exact_product(s, s);
  const real z = square.high;

  Pair sum = exact_sum(split.exponent * LN2_HIGH, 2 * s);
  real low = mad(split.exponent, LN2_LOW, mad(2 * s_low, 1 + z, sum.low));
#if REAL_BITS == 32
  low = mad(s * z, atanh_fit(z), low);
#else
  // A double's exponent can magnify the error eight times more, so the cubic term is a pair too.
  const Pair cube = exact_product(s, z);
  const Pair term = exact_product(cube.high, 2.0 / 3);
  low += mad(mad(s, square.low, cube.low), 2.0 / 3, term.low);
  low = mad(cube.high, mad(z, atanh_rest_fit(z), 0x1.5555555555555p-55), low);
  sum = exact_sum(sum.high, term.high);
  low += sum.low;
#endif
  return exact_sum(sum.high, low);
}

// |x|^(y + y_low), for finite arguments and an x other than zero.
HELPER real ordinary_power(real x, real y, real y_low) {
  const Pair logarithm = precise_log(fabs(x));
  const Pair product = exact_product(y, logarithm.high);
  const real low = mad(y, logarithm.low, product.low);
  return scaled_exp(1, (Pair){product.high, y_low == 0 ? low : mad(y_low, logarithm.high, low)});
}

HELPER bool is_unusual(real x, real y) {
  return !(is_positive_finite(x) && is_finite(y));
}

// |x|^y, for any arguments.
HELPER real any_power(real x, real y, real ordinary) {
  const real a = fabs(x);
  const real limit = (a > 1) == (y > 0) ? INFINITY : 0;
  const real result = a == 0 || a == INFINITY || is_infinite(y) ? limit : ordinary;
  return a == 1 || y == 0 ? 1 : is_nan(x) || is_nan(y) ? NAN : result;
}

HELPER real finish_pow(real x, real y, real ordinary) {
  if (unlikely(is_unusual(x, y))) {
    const real magnitude = any_power(x, y, ordinary);
    const bool undefined = x < 0 && x > -INFINITY && y != rint(y);
    return undefined ? NAN : is_odd(y) ? times_sign(magnitude, x) : magnitude;
  }
  return ordinary;
}

HELPER real finish_powr(real x, real y, real ordinary) {
  if (unlikely(is_unusual(x, y))) {
    const bool defined = x >= 0 && (x == 1 ? is_finite(y) : y != 0 || is_positive_finite(x));
    return defined ? any_power(x, y, ordinary) : NAN;
  }
  return ordinary;
}

EXPORT real pow(real x, real y) {
  return finish_pow(x, y, ordinary_power(x, y, 0));
}

EXPORT real powr(real x, real y) {
  return finish_powr(x, y, ordinary_power(x, y, 0));
}

EXPORT real pown(real x, int n) {
  const Pair y = BY_PRECISION(exact_sum(n & ~255, n & 255), ((Pair){n, 0}));
  real magnitude = ordinary_power(x, y.high, y.low);
  if (unlikely(!is_positive_finite(fabs(x))))
    magnitude = any_power(x, y.high, magnitude);
  return n & 1 ? times_sign(magnitude, x) : magnitude;
}

EXPORT real rootn(real x, int n) {
  const real y = 1 / (real)n;
  real magnitude = ordinary_power(x, y, residual(1, y, n) * y);
  if (unlikely(!is_positive_finite(fabs(x))))
    magnitude = any_power(x, y, magnitude);
  return n & 1 ? times_sign(magnitude, x) : n == 0 || x < 0 ? NAN : magnitude;
}

#if REAL_BITS == 32
EXPORT float exp2(float x);
EXPORT float native_exp2(float x);
EXPORT float log2(float x);

// These are within 8192 ULP, which is what they are allowed.
EXPORT float relaxed_pow(float x, float y) {
  return finish_pow(x, y, native_exp2(y * log2(fabs(x))));
}
EXPORT float relaxed_powr(float x, float y) {
  return finish_powr(x, y, native_exp2(y * log2(fabs(x))));
}
EXPORT float half_powr(float x, float y) {
  return finish_powr(x, y, exp2(y * log2(fabs(x))));
}
#endif

// Refines a guess at x^(-1/3), which needs no division.
EXPORT real cbrt(real x) {
  const bool tiny = fabs(x) < SMALLEST_NORMAL;
  const real a = fabs(x) * (tiny ? REAL(0x1p96) : 1);
  // The leading bits are roughly a logarithm.
  const int third = (int)((float)(int)(bits_of(a) >> (REAL_BITS - 32)) * (1.0f / 3));
  real guess =
      as_real((ubits)(uint)(BY_PRECISION(0x54a21d2a, 0x553ef0ff) - third) << (REAL_BITS - 32));
#pragma unroll
  for (int round = 0; round < REAL_BITS / 32; ++round) {
    const real error = mad(-a * guess, guess * guess, REAL(1));
    guess = mad(guess * error, mad(error, REAL(2.0 / 9), REAL(1.0 / 3)), guess);
  }
  const real rough = a * guess * guess;
  const real error = mad(-rough, guess, REAL(1));
  const real root = mad(rough * error, mad(error, REAL(5.0 / 9), REAL(2.0 / 3)), rough);
  return is_positive_finite(a) ? copysign(root * (tiny ? REAL(0x1p-32) : 1), x) : x;
}
