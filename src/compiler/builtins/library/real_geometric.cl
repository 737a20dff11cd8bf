// Lengths and directions, right even where the sum of squares overflows or underflows.
#include "real.h"

#define SMALLEST_SAFE_SUM BY_PRECISION(0x1p-100f, 0x1p-960)

EXPORT real rough_sqrt(real x);
EXPORT real rough_reciprocal(real x);

HELPER real sum_of_squares(real2 v) {
  return mad(v.y, v.y, v.x * v.x);
}
HELPER real sum_of_squares(real3 v) {
  return mad(v.z, v.z, sum_of_squares(v.xy));
}
HELPER real sum_of_squares(real4 v) {
  return mad(v.w, v.w, sum_of_squares(v.xyz));
}

HELPER bool is_unsafe(real sum) {
  return !is_finite_from(SMALLEST_SAFE_SUM, sum);
}

// Factors for the elements that make an unsafe sum safe. They shrink no more than they must, or
// the small elements of a direction would underflow.
#define GROW BY_PRECISION(0x1p100f, 0x1p600)
#define SHRINK BY_PRECISION(0x1p-65f, 0x1p-513)

HELPER real rescue(real sum) {
  return sum < 1 ? GROW : SHRINK;
}
HELPER real undo_rescue(real sum) {
  return sum < 1 ? 1 / GROW : 1 / SHRINK;
}

// Beside an infinite element, a finite one counts for nothing.
HELPER real direction(real x) {
  return copysign(REAL(is_infinite(x) ? 1 : 0), x);
}
HELPER real2 direction(real2 v) {
  return (real2)(direction(v.x), direction(v.y));
}
HELPER real3 direction(real3 v) {
  return (real3)(direction(v.xy), direction(v.z));
}
HELPER real4 direction(real4 v) {
  return (real4)(direction(v.xyz), direction(v.w));
}

#define DEFINE_GEOMETRY(vector)                                                                    \
  HELPER real magnitude(vector v, bool is_rough) {                                                 \
    const real sum = sum_of_squares(v);                                                            \
    real result = is_rough ? rough_sqrt(sum) : sqrt(sum);                                          \
    if (unlikely(is_unsafe(sum)))                                                                  \
      result = sqrt(sum_of_squares(v * rescue(sum))) * undo_rescue(sum);                           \
    return result;                                                                                 \
  }                                                                                                \
  EXPORT real length(vector v) {                                                                   \
    return magnitude(v, true);                                                                     \
  }                                                                                                \
  EXPORT vector normalize(vector v) {                                                              \
    real sum = sum_of_squares(v);                                                                  \
    if (unlikely(is_unsafe(sum))) {                                                                \
      v *= rescue(sum);                                                                            \
      v = sum_of_squares(v) == INFINITY ? direction(v) : v;                                        \
      sum = max(SMALLEST_NORMAL, sum_of_squares(v));                                               \
    }                                                                                              \
    return v * rough_reciprocal(sqrt(sum));                                                        \
  }

DEFINE_GEOMETRY(real2)
DEFINE_GEOMETRY(real3)
DEFINE_GEOMETRY(real4)

EXPORT real normalize(real x) {
  return fabs(x) > 0 ? copysign(REAL(1), x) : x;
}

// Beside a zero it must be exact, which a rough root is not.
EXPORT real hypot(real x, real y) {
  const real result = magnitude((real2)(x, y), false);
  return is_infinite(x) || is_infinite(y) ? INFINITY : result;
}
