// Functions whose results are exact or correctly rounded.
#include "real.h"

EXPORT real round(real x) {
  return trunc(x + copysign(LARGEST_BELOW_ONE / 2, x));
}

EXPORT real sign(real x) {
  return is_nan(x) ? 0 : copysign(REAL(x == 0 ? 0 : 1), x);
}

EXPORT real fdim(real x, real y) {
  return x <= y ? 0 : x - y;
}

EXPORT real maxmag(real x, real y) {
  const real tie = __builtin_elementwise_max(x, y);
  return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : tie;
}

EXPORT real minmag(real x, real y) {
  const real tie = __builtin_elementwise_min(x, y);
  return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : tie;
}

EXPORT real fract(real x, real* whole) {
  *whole = floor(x);
  const real fraction = min(LARGEST_BELOW_ONE, x - *whole);
  return x == 0 || is_infinite(x) ? copysign(REAL(0), x) : fraction;
}

EXPORT real modf(real x, real* whole) {
  *whole = trunc(x);
  return copysign(is_infinite(x) ? 0 : x - *whole, x);
}

EXPORT real frexp(real x, int* exponent) {
  int e;
  const real fraction = copysign(split_exponent(x, &e) / 2, x);
  const bool ordinary = is_finite(x) && x != 0;
  *exponent = ordinary ? e + 1 : 0;
  return ordinary ? fraction : x;
}

EXPORT int ilogb(real x) {
  int e;
  split_exponent(x, &e);
  return x == 0 ? FP_ILOGB0 : is_nan(x) ? FP_ILOGBNAN : is_infinite(x) ? INT_MAX : e;
}

EXPORT real logb(real x) {
  int e;
  split_exponent(x, &e);
  return x == 0 ? -INFINITY : is_finite(x) ? e : fabs(x);
}

EXPORT real ldexp(real x, int n) {
  // Steps down stop short of the denormals, unless the result will be zero: it is rounded once.
  const int lowest = 1 - EXPONENT_BIAS;
  if (unlikely(n < lowest || n > EXPONENT_BIAS)) {
#pragma unroll
    for (int round = 0; round < 2; ++round) {
      const int step = n > EXPONENT_BIAS ? EXPONENT_BIAS
                       : n < lowest      ? lowest + FRACTION_BITS + 1
                                         : 0;
      x *= power_of_two(step);
      n -= step;
    }
    n = clamp(n, lowest, EXPONENT_BIAS);
  }
  return x * power_of_two(n);
}

EXPORT real nextafter(real x, real y) {
  const ubits step = (x < y) == (x > 0) ? 1 : -1;
  const real next = x == 0 ? copysign(as_real((ubits)1), y) : as_real(bits_of(x) + step);
  return is_nan(x) || is_nan(y) ? x + y : x == y ? y : next;
}
