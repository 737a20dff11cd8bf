// The error and gamma functions.
#include "exponential.h"

// For a positive a. The fit ends where the result is zero.
HELPER real upper_tail(real a) {
  a = min(BY_PRECISION(10.2f, 27.5), a);
  return scaled_exp(erfc_fit(a), exact_product(-a, a));
}

EXPORT real erfc(real x) {
  const real tail = upper_tail(fabs(x));
  return x < 0 ? 2 - tail : tail;
}

EXPORT real erf(real x) {
#if REAL_BITS == 32
  // From here on the result is 1.
  const float a = min(3.875f, fabs(x));
  return copysign(a == 3.875f ? 1 : min(1.0f, a * erf_fit(a * a)), x);
#else
  return fabs(x) < 1 ? x * small_erf_fit(x * x) : copysign(1 - upper_tail(fabs(x)), x);
#endif
}

real libclc_lgamma_r(real x, int* sign) __asm__(LIBCLC("lgamma_r") "Pi");

// libclc has the poles and their signs wrong, and overflows just below zero.
EXPORT real lgamma_r(real x, int* sign) {
  const real result = libclc_lgamma_r(x > REAL(-0x1p-60) ? fabs(x) : x, sign);
  const bool pole = x <= 0 && x == rint(x);
  *sign = pole ? 0 : x < 0 && is_odd(floor(x)) ? -1 : 1;
  return pole ? INFINITY : result;
}

EXPORT real lgamma(real x) {
  int sign;
  return lgamma_r(x, &sign);
}

// Steps to within 1/2 of 1 by gamma(x + 1) = x gamma(x). Every factor is exact and the product
// keeps its rounding errors, so factorials come out right. libclc's is exp(lgamma(x)), which is
// hundreds of ULP out.
EXPORT real tgamma(real x) {
  // Beyond this the result is infinite or zero.
  const real limit = BY_PRECISION(45, 190);
  const real nearest = rint(x);
  const real offset = x - nearest;
  const bool upwards = nearest < 1;
  const real steps = min(upwards ? 1 - nearest : nearest - 1, limit);
  // Keeps the product finite.
  const real shrink = steps > 20 ? BY_PRECISION(0x1p-80f, 0x1p-200) : 1;

  Pair product = {shrink, 0};
  for (real step = 0; step < steps; ++step) {
    const real factor = upwards ? offset - step : offset + (step + 1);
    const Pair next = exact_product(product.high, factor);
    product = (Pair){next.high, mad(product.low, factor, next.low)};
  }
  const real total = product.high + product.low;
  const real reciprocal = mad(offset, gamma_fit(offset), REAL(1));
  if (unlikely(x == nearest && (upwards || x == INFINITY)))
    return x == 0 ? 1 / x : x > 0 ? x : NAN;
  if (unlikely(x < -limit))
    return copysign(REAL(0), is_odd(nearest) ? -offset : offset);
  return upwards ? shrink / (total * reciprocal) : total / reciprocal / shrink;
}
