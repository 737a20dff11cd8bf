// What all of the library shares. Its functions are scalar and free of branches, except for rare
// cases, since work-items run side by side in SIMD lanes and every lane pays for a branch taken.
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// The compiler finds a function by its name and parameter types.
#define EXPORT __attribute__((overloadable, always_inline))
#define HELPER static inline __attribute__((overloadable, always_inline, unused))
// A bulky path that few arguments take. It is called once for each lane that needs it.
#define OUTLINED static __attribute__((overloadable, noinline))

#define unlikely(condition) __builtin_expect(!!(condition), 0)

// The compiler answers this for the target. Without FMA, `mad` rounds twice and `fma` is slow.
__attribute__((overloadable, const)) bool has_fma(void);
__attribute__((overloadable, const)) bool has_doubles(void);

#define fabs(x) __builtin_elementwise_abs(x)
#define copysign(x, y) __builtin_elementwise_copysign(x, y)
#define sqrt(x) __builtin_elementwise_sqrt(x)
#define floor(x) __builtin_elementwise_floor(x)
#define trunc(x) __builtin_elementwise_trunc(x)
#define rint(x) __builtin_elementwise_roundeven(x)
#define fma(a, b, c) __builtin_elementwise_fma(a, b, c)

// The coefficients are given from the lowest power up. A long polynomial runs its odd and even
// terms as two chains, which halves the wait, and joins them for the two terms that weigh most.
#define POLYNOMIAL(x, ...)                                                                         \
  ({                                                                                               \
    const __typeof__(x) terms[] = {__VA_ARGS__};                                                   \
    const int last = sizeof(terms) / sizeof(x) - 1;                                                \
    const int joined = last < 11 ? last : 2;                                                       \
    __typeof__(x) chains[2];                                                                       \
    _Pragma("unroll") for (int i = last; i >= joined; --i) chains[i & 1] =                         \
        i + 2 > last ? terms[i] : mad(chains[i & 1], x * x, terms[i]);                             \
    __typeof__(x) sum = joined == last ? terms[last] : mad(chains[1], x, chains[0]);               \
    _Pragma("unroll") for (int i = joined - 1; i >= 0; --i) sum = mad(sum, x, terms[i]);           \
    sum;                                                                                           \
  })

#define DEFINE_ORDERING(T)                                                                         \
  HELPER T min(T a, T b) {                                                                         \
    return a < b ? a : b;                                                                          \
  }                                                                                                \
  HELPER T max(T a, T b) {                                                                         \
    return a > b ? a : b;                                                                          \
  }

// Of floating-point numbers these give `b` if either is NaN, as x86's instructions do.
DEFINE_ORDERING(int)
DEFINE_ORDERING(uint)
DEFINE_ORDERING(float)
DEFINE_ORDERING(double)

#define DEFINE_BASICS(real, sbits, ubits)                                                          \
  HELPER ubits bits_of(real x) {                                                                   \
    return as_##ubits(x);                                                                          \
  }                                                                                                \
  HELPER bool is_negative(real x) {                                                                \
    return as_##sbits(x) < 0;                                                                      \
  }                                                                                                \
  HELPER bool is_nan(real x) {                                                                     \
    return x != x;                                                                                 \
  }                                                                                                \
  HELPER bool is_infinite(real x) {                                                                \
    return fabs(x) == INFINITY;                                                                    \
  }                                                                                                \
  HELPER bool is_finite(real x) {                                                                  \
    return fabs(x) < INFINITY;                                                                     \
  }                                                                                                \
  /* NaN stays NaN. */                                                                             \
  HELPER real clamp(real x, real low, real high) {                                                 \
    return min(high, max(low, x));                                                                 \
  }                                                                                                \
  /* x, negated if `sign` is negative. */                                                          \
  HELPER real times_sign(real x, real sign) {                                                      \
    return as_##real(bits_of(x) ^ (bits_of(sign) & bits_of((real) - 0.0f)));                       \
  }                                                                                                \
  HELPER real mad(real a, real b, real c) {                                                        \
    _Pragma("OPENCL FP_CONTRACT ON") return a * b + c;                                             \
  }

DEFINE_BASICS(float, int, uint)
DEFINE_BASICS(double, long, ulong)

HELPER int clamp(int x, int low, int high) {
  return min(max(x, low), high);
}

// For an `n` at which the result is a normal number.
HELPER float float_power_of_two(int n) {
  return as_float((uint)(n + 127) << 23);
}
HELPER double double_power_of_two(int n) {
  return as_double((ulong)(uint)(n + 1023) << 52);
}
