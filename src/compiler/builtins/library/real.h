// The files real_*.cl are compiled twice, with `real` as float and as double.
#pragma once

#include "library.h"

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
#endif

#define REAL(constant) ((real)(constant))
#define FRACTION_BITS BY_PRECISION(23, 52)
#define EXPONENT_BIAS BY_PRECISION(127, 1023)
#define FRACTION_MASK (((ubits)1 << FRACTION_BITS) - 1)
#define SMALLEST_NORMAL BY_PRECISION(FLT_MIN, DBL_MIN)
#define LARGEST_BELOW_ONE BY_PRECISION(0x1.fffffep-1f, 0x1.fffffffffffffp-1)

// |x| = fraction * 2^exponent with the fraction in [1, 2), for a finite x other than zero.
HELPER real split_exponent(real x, int* exponent) {
  const bool denormal = fabs(x) < SMALLEST_NORMAL;
  const ubits bits = bits_of(fabs(x) * (denormal ? REAL(0x1p64) : 1));
  *exponent = (int)(bits >> FRACTION_BITS) - (denormal ? EXPONENT_BIAS + 64 : EXPONENT_BIAS);
  return as_real((bits & FRACTION_MASK) | bits_of(REAL(1)));
}
