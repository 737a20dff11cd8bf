// Remainders, which are exact.
#include "real.h"

EXPORT int ilogb(real x);
EXPORT real ldexp(real x, int n);

// A quotient below this is at worst rounded up to the next integer.
#define SMALL_QUOTIENT BY_PRECISION(0x1p23f, 0x1p52)
// Divisors below this are scaled up: a device that flushes denormals would lose their rests.
#define TINY BY_PRECISION(0x1p-100f, 0x1p-960)

// For positive, finite arguments with a small quotient.
HELPER real near_modulo(real a, real b) {
  const bool is_tiny = b < TINY;
  const real lift = is_tiny ? REAL(0x1p64) : 1, rest = fma(-trunc(a / b), b * lift, a * lift);
  return (rest < 0 ? rest + b * lift : rest) * (is_tiny ? REAL(0x1p-64) : 1);
}

OUTLINED real far_modulo(real a, real b) {
  if (!(a < INFINITY && b > 0))
    return NAN;
  while (a >= b)
    a = near_modulo(a, ldexp(b, max(ilogb(a) - ilogb(b) - (FRACTION_BITS - 2), 0)));
  return a;
}

EXPORT real fmod(real x, real y) {
  const real a = fabs(x), b = fabs(y);
  real rest = a < b ? a : near_modulo(a, b);
  if (unlikely(!(a / b < SMALL_QUOTIENT)))
    rest = far_modulo(a, b);
  return copysign(rest, x);
}

// OpenCL asks for seven bits of the quotient.
EXPORT real remquo(real x, real y, int* quotient) {
  real a = fabs(x), b = fabs(y), unit = 1;
  if (unlikely(!(a / b < REAL(0x1p22)) || b < TINY)) {
    if (b < TINY) {
      a = far_modulo(a, b * REAL(0x1p64)) * REAL(0x1p64);
      b *= REAL(0x1p64);
      unit = REAL(0x1p-64);
    }
    a = far_modulo(a, 128 * b);
  }
  real rest = a < b ? a : near_modulo(a, b);
  // The rounded quotient is right, or one too large where nearly a whole `b` is left.
  const real ratio = a / b;
  int count = (int)max(ratio, REAL(0)) - (ratio == trunc(ratio) && rest > b - rest);
  if (rest > b - rest || (rest == b - rest && count & 1)) {
    rest -= b;
    ++count;
  }
  count &= 127;
  *quotient = is_negative(x) != is_negative(y) ? -count : count;
  return times_sign(rest * unit, x);
}

EXPORT real remainder(real x, real y) {
  int quotient;
  return remquo(x, y, &quotient);
}
