// The native_ functions, and the half_ and relaxed ones that are made of others.
#define REAL_BITS 32
#include "exponential.h"

// 2^(x * factor), or zero where that is not a normal number. With the rest between 0 and 1, one
// power of two spans all results from there to infinity.
HELPER float flushed_exp2(float x, float factor) {
  x = clamp(x, -126.5f / factor, 128.5f / factor);
  const float whole = floor(x * factor);
  const float rest = mad(x, factor, -whole);
  const float power = as_float(bits_of(whole + (ROUNDER + EXPONENT_BIAS)) << FRACTION_BITS);
  return mad(rest, native_exp2_fit(rest), 1.0f) * power;
}

EXPORT float native_exp2(float x) {
  return flushed_exp2(x, 1);
}
EXPORT float native_exp(float x) {
  return flushed_exp2(x, M_LOG2E_F);
}
EXPORT float native_exp10(float x) {
  return flushed_exp2(x, REAL(M_LN10 * M_LOG2E));
}

EXPORT float native_log2(float x) {
  const Split split = split_for_log(x);
  return mad(split.fraction, native_log2_fit(split.fraction), split.exponent);
}

EXPORT float native_log(float x) {
  return native_log2(x) * M_LN2_F;
}
EXPORT float native_log10(float x) {
  return native_log2(x) * REAL(M_LN2 * M_LOG10E);
}
EXPORT float native_powr(float x, float y) {
  return native_exp2(y * native_log2(x));
}

// sin(pi * (rest + whole)), for |rest| up to 1/2.
HELPER float sin_of_half_turns(float rest, float whole) {
  return alternate(rest * sinpi_fit(rest * rest), bits_of(whole + ROUNDER));
}

// The error grows with the argument, but the result stays in range.
EXPORT float native_sin(float x) {
  const float half_turns = x * M_1_PI_F;
  return sin_of_half_turns(half_turns - rint(half_turns), rint(half_turns));
}

EXPORT float native_cos(float x) {
  const float half_turns = x * M_1_PI_F;
  return sin_of_half_turns(0.5f - fabs(half_turns - rint(half_turns)), rint(half_turns));
}

EXPORT float native_tan(float x) {
  return native_sin(x) / native_cos(x);
}

EXPORT float relaxed_exp(float x) {
  return native_exp(x);
}
EXPORT float relaxed_exp2(float x) {
  return native_exp2(x);
}
EXPORT float relaxed_exp10(float x) {
  return native_exp10(x);
}
EXPORT float relaxed_sin(float x) {
  return native_sin(x);
}
EXPORT float relaxed_cos(float x) {
  return native_cos(x);
}
EXPORT float relaxed_tan(float x) {
  return native_tan(x);
}

EXPORT float relaxed_sincos(float x, float* cosine) {
  *cosine = native_cos(x);
  return native_sin(x);
}

EXPORT float half_log(float x) {
  return native_log(x);
}
EXPORT float half_log2(float x) {
  return native_log2(x);
}
EXPORT float half_log10(float x) {
  return native_log10(x);
}

// Unlike the native_ ones, these have to be right at the ends of the range.
EXPORT float exp2(float x);
EXPORT float half_exp(float x) {
  return exp2(x * M_LOG2E_F);
}
EXPORT float half_exp2(float x) {
  return exp2(x);
}
EXPORT float half_exp10(float x) {
  return exp2(x * REAL(M_LN10 * M_LOG2E));
}
