// Trigonometric functions and their inverses.
#include "real.h"

// libclc's, which reduce any argument exactly.
real libclc_sin(real x) __asm__(LIBCLC("sin"));
real libclc_cos(real x) __asm__(LIBCLC("cos"));
real libclc_tan(real x) __asm__(LIBCLC("tan"));

OUTLINED real sin_of_huge(real x) {
  return libclc_sin(x);
}
OUTLINED real cos_of_huge(real x) {
  return libclc_cos(x);
}
OUTLINED real tan_of_huge(real x) {
  return libclc_tan(x);
}

HELPER bool is_huge(real x) {
  return fabs(x) > REAL(0x1p20);
}

// x - half_turns * pi, accurate even where little is left, for an x that is not huge.
HELPER real subtract_half_turns(real x, real half_turns) {
  if (has_fma() || BY_PRECISION(!has_doubles(), false)) {
    x = fma(half_turns, BY_PRECISION(-0x1.921fb6p+1f, -0x1.921fb54442d18p+1), x);
    x = fma(half_turns, BY_PRECISION(0x1.777a5cp-24f, -0x1.1a62633145c07p-53), x);
    return fma(half_turns, BY_PRECISION(0x1.ee59dap-49f, 0x1.f1976b7ed8fbcp-109), x);
  }
  // Pieces of 33 bits, whose products are exact.
  const double rest = x - half_turns * 0x1.921fb544p+1;
#if REAL_BITS == 32
  return rest - half_turns * 0x1.0b4611a626331p-33;
#else
  return rest - half_turns * 0x1.0b4611a6p-33 - half_turns * 0x1.3198a2ep-68 -
         half_turns * 0x1.b839a252049c1p-103;
#endif
}

// For |x| up to pi/2 and a little more. The polynomial's peak must not pass 1.
HELPER real wide_sin(real x) {
  return clamp(mad(x * x * x, wide_sin_fit(x * x), x), REAL(-1), REAL(1));
}

HELPER real moderate_sin(real x) {
  const real rounded = mad(fabs(x), REAL(M_1_PI), ROUNDER);
  const real rest = subtract_half_turns(fabs(x), rounded - ROUNDER);
  return times_sign(alternate(wide_sin(rest), bits_of(rounded)), x);
}

HELPER real moderate_cos(real x) {
  const real rounded = mad(fabs(x), REAL(M_1_PI), REAL(0.5)) + ROUNDER;
  const real rest = subtract_half_turns(fabs(x), rounded - ROUNDER - REAL(0.5));
  const real result = alternate(wide_sin(rest), bits_of(rounded));
  // cos(0) must be exactly 1, which only the float polynomial gives by itself.
  return BY_PRECISION(result, fabs(x) < 0x1p-27 ? 1 : result);
}

typedef struct {
  real sin, cos;
} Direction;

// Of quarter_turns * pi/2 + rest, where |rest| is up to pi/4 and a little more.
HELPER Direction direction_of(ubits quarter_turns, real rest) {
  const real z = rest * rest;
  const real sin = mad(rest * z, sin_fit(z), rest);
  const real cos = mad(z, cos_fit(z), REAL(1));
  const bool swapped = quarter_turns & 1;
  return (Direction){alternate(swapped ? cos : sin, quarter_turns >> 1),
                     alternate(swapped ? sin : cos, (quarter_turns + 1) >> 1)};
}

HELPER Direction moderate_direction(real x) {
  const real rounded = mad(fabs(x), REAL(M_2_PI), ROUNDER);
  const Direction direction =
      direction_of(bits_of(rounded), subtract_half_turns(fabs(x), (rounded - ROUNDER) / 2));
  return (Direction){times_sign(direction.sin, x), direction.cos};
}

HELPER real moderate_tan(real x) {
  const real rounded = mad(fabs(x), REAL(M_2_PI), ROUNDER);
  const real rest = subtract_half_turns(fabs(x), (rounded - ROUNDER) / 2);
  const real z = rest * rest;
  const real run = tan_divisor_fit(z);
  const real rise = rest * mad(z, tan_fit(z), run);
  // A quarter turn on, it is minus the reciprocal. Its bit is then the sign.
  const real flip = as_real(bits_of(rounded) << (REAL_BITS - 1));
  const real slope = (is_negative(flip) ? run : rise) / (is_negative(flip) ? rise : run);
  return times_sign(times_sign(slope, flip), x);
}

// The usual result is computed first, so that all lanes do it unmasked.
#define DEFINE_FOR_ANY_ANGLE(name)                                                                 \
  EXPORT real name(real x) {                                                                       \
    real result = moderate_##name(x);                                                              \
    if (unlikely(is_huge(x)))                                                                      \
      result = name##_of_huge(x);                                                                  \
    return result;                                                                                 \
  }

DEFINE_FOR_ANY_ANGLE(sin)
DEFINE_FOR_ANY_ANGLE(cos)
DEFINE_FOR_ANY_ANGLE(tan)

EXPORT real sincos(real x, real* cosine) {
  Direction direction = moderate_direction(x);
  if (unlikely(is_huge(x)))
    direction = (Direction){sin_of_huge(x), cos_of_huge(x)};
  *cosine = direction.cos;
  return direction.sin;
}

#if REAL_BITS == 32
// Beyond 2^16 these need only stay in range, which for the tangent rules out 0 / 0.
EXPORT float half_sin(float x) {
  return moderate_sin(x);
}
EXPORT float half_cos(float x) {
  return moderate_cos(x);
}
EXPORT float half_tan(float x) {
  return tan(x);
}
#endif

// Of |x| * pi. Adding zero makes the zeros positive.
HELPER Direction direction_of_half_turns(real x) {
  const real within_turn = fabs(x) - 2 * rint(fabs(x) / 2);
  const real rounded = mad(within_turn, REAL(2), ROUNDER);
  const Direction direction =
      direction_of(bits_of(rounded), mad(rounded - ROUNDER, REAL(-0.5), within_turn) * PI);
  return (Direction){direction.sin + 0, direction.cos + 0};
}

EXPORT real sinpi(real x) {
  return times_sign(direction_of_half_turns(x).sin, x);
}

EXPORT real cospi(real x) {
  return direction_of_half_turns(x).cos;
}

EXPORT real tanpi(real x) {
  const Direction direction = direction_of_half_turns(x);
  return times_sign(direction.sin / direction.cos, x);
}

// The inverse functions take the size of a half turn: pi, or 1.
HELPER real in_units(real radians, real half_turn) {
  return half_turn == 1 ? radians * REAL(M_1_PI) : radians;
}

// asin(|x|) up to 1/2, and beyond that acos(|x|) / 2.
HELPER real folded_asin(real x, real half_turn) {
  const bool small = fabs(x) <= REAL(0.5);
  const real z = small ? x * x : mad(fabs(x), REAL(-0.5), REAL(0.5));
  const real s = small ? fabs(x) : sqrt(z);
  return in_units(mad(s * z, asin_fit(z), s), half_turn);
}

HELPER real arc_sine(real x, real half_turn) {
  const real angle = folded_asin(x, half_turn);
  return copysign(fabs(x) <= REAL(0.5) ? angle : mad(angle, REAL(-2), half_turn / 2), x);
}

HELPER real arc_cosine(real x, real half_turn) {
  const real angle = copysign(folded_asin(x, half_turn), x);
  return fabs(x) <= REAL(0.5) ? half_turn / 2 - angle : mad(angle, REAL(2), x < 0 ? half_turn : 0);
}

// For a slope from 0 to 1.
HELPER real small_atan(real slope, real half_turn) {
  const real z = slope * slope;
  return in_units(mad(slope * z, atan_fit(z), slope), half_turn);
}

HELPER real arc_tangent(real x, real half_turn) {
  const real a = fabs(x);
  const real angle = small_atan(min(1 / a, a), half_turn);
  return copysign(a > 1 ? half_turn / 2 - angle : angle, x);
}

HELPER real arc_tangent(real y, real x, real half_turn) {
  const real rise = fabs(y), run = fabs(x);
  // With the operands in these orders, a NaN in either reaches the quotient.
  real angle = small_atan(min(run, rise) / max(rise, run), half_turn);
  angle = rise == run ? (run == 0 ? 0 : half_turn / 4) : angle;
  angle = rise > run ? half_turn / 2 - angle : angle;
  return copysign(is_negative(x) ? half_turn - angle : angle, y);
}

EXPORT real asin(real x) {
  return arc_sine(x, PI);
}
EXPORT real asinpi(real x) {
  return arc_sine(x, REAL(1));
}
EXPORT real acos(real x) {
  return arc_cosine(x, PI);
}
EXPORT real acospi(real x) {
  return arc_cosine(x, REAL(1));
}
EXPORT real atan(real x) {
  return arc_tangent(x, PI);
}
EXPORT real atanpi(real x) {
  return arc_tangent(x, REAL(1));
}
EXPORT real atan2(real y, real x) {
  return arc_tangent(y, x, PI);
}
EXPORT real atan2pi(real y, real x) {
  return arc_tangent(y, x, REAL(1));
}
