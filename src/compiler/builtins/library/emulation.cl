// Operations that older processors lack.
#include "library.h"

EXPORT float half_to_float(short bits) {
  const uint magnitude = (uint)(bits & 0x7fff) << 13;
  const uint rebiased = magnitude + (112 << 23);
  const float denormal = as_float(rebiased + (1 << 23)) - 0x1p-14f;
  const float normal = as_float(magnitude >= 31 << 23 ? magnitude | 0x7f800000 : rebiased);
  return copysign(magnitude < 1 << 23 ? denormal : normal, as_float((int)bits));
}

EXPORT short float_to_half(float x) {
  const float magnitude = min(fabs(x), 0x1p16f);
  // Adding this leaves just the digits that a half keeps, rounded, in the sum's low bits.
  const uint anchor = bits_of(max(magnitude, 0x1p-14f)) & 0x7f800000;
  const float shifter = as_float(anchor + (13 << 23));
  const uint digits = bits_of(magnitude + shifter) - bits_of(shifter);
  const uint bits = is_nan(x) ? 0x7e00 : (anchor >> 13) - (113 << 10) + digits;
  return bits | (bits_of(x) >> 16 & 0x8000);
}

// The arguments and the result are halves, held in floats.
EXPORT float nextafter_for_half(float x, float y) {
  const short next = float_to_half(x) + ((x < y) == (x > 0) ? 1 : -1);
  const float result = x == 0 ? copysign(0x1p-24f, y) : half_to_float(next);
  return is_nan(x) || is_nan(y) ? x + y : x == y ? y : result;
}

// a + b, with any inexactness recorded in the last bit, so that it may be rounded again.
#define DEFINE_SUM_TO_ODD(real, ubits)                                                             \
  HELPER real sum_to_odd(real a, real b) {                                                         \
    const real sum = a + b;                                                                        \
    const real b_part = sum - a;                                                                   \
    const real error = (a - (sum - b_part)) + (b - b_part);                                        \
    const ubits chopped = bits_of(sum) - (is_negative(sum) != is_negative(error));                 \
    return fabs(error) > 0 ? as_##real(chopped | 1) : sum;                                         \
  }

DEFINE_SUM_TO_ODD(float, uint)
DEFINE_SUM_TO_ODD(double, ulong)

// The arguments are halves, and the result is to be rounded to one.
EXPORT float fma_for_half(float a, float b, float c) {
  return sum_to_odd(a * b, c);
}

// digits * 2^exponent
typedef struct {
  ulong digits;
  int exponent;
} Scaled;

HELPER Scaled scaled(float x) {
  const int biased = bits_of(x) >> 23 & 0xff;
  return (Scaled){(bits_of(x) & 0x7fffff) | (biased != 0) << 23, max(biased, 1) - 150};
}

// With its first digit in bit `top`. Zero gets an exponent below all others.
HELPER Scaled normalized(Scaled x, int top) {
  const int shift = __builtin_clzl(x.digits | 1) - (63 - top);
  return (Scaled){x.digits << shift, x.digits != 0 ? x.exponent - shift : -1000};
}

// Its digits at a higher exponent. The last bit records what is lost.
HELPER long digits_at(Scaled x, int exponent) {
  const int shift = min(exponent - x.exponent, 63);
  return x.digits >> shift | (x.digits >> shift << shift != x.digits);
}

HELPER float fma_in_integers(float a, float b, float c) {
  const Scaled x = scaled(a), y = scaled(b), term = normalized(scaled(c), 61);
  const Scaled product = normalized((Scaled){x.digits * y.digits, x.exponent + y.exponent}, 61);
  const int common = max(product.exponent, term.exponent);
  const long first = digits_at(product, common), second = digits_at(term, common);
  const long total =
      (is_negative(a) != is_negative(b) ? -first : first) + (is_negative(c) ? -second : second);
  const Scaled sum = normalized((Scaled){total < 0 ? -total : total, common}, 62);
  const int unit = max(sum.exponent + 39, -149);
  const uint quarters = digits_at(sum, unit - 2);
  const uint bits = ((quarters + 1 + (quarters >> 2 & 1)) >> 2) + ((uint)(unit + 149) << 23);
  if (!is_finite(a) || !is_finite(b) || (total == 0 && is_finite(c)))
    return a * b + c;
  return is_finite(c) ? as_float(min(bits, 0x7f800000u) | (uint)(total < 0) << 31) : c;
}

EXPORT float emulated_fma(float a, float b, float c) {
  if (!has_doubles())
    return fma_in_integers(a, b, c);
  return sum_to_odd((double)a * b, (double)c);
}

HELPER double upper_half(double x) {
  const double spread = x * (0x1p27 + 1);
  return spread - (spread - x);
}

// a * b + c = sum + tail, with the tail rounded to odd (Boldo and Melquiond). Nothing may overflow
// or underflow on the way.
HELPER double fma_parts(double a, double b, double c, double* tail) {
  const double a1 = upper_half(a), a2 = a - a1, b1 = upper_half(b), b2 = b - b1;
  const double product = a * b;
  const double product_error = a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2;
  const double sum = product + c;
  const double c_part = sum - product;
  *tail = sum_to_odd((product - (sum - c_part)) + (c - c_part), product_error);
  return sum;
}

EXPORT double frexp(double x, int* exponent);
EXPORT double ldexp(double x, int n);

OUTLINED double fma_of_extremes(double a, double b, double c) {
  if (!is_finite(a) || !is_finite(b) || a == 0 || b == 0)
    return a * b + c;
  if (!is_finite(c))
    return c;
  if (c == 0)
    return a * b;
  int a_exponent, b_exponent, c_exponent;
  a = frexp(a, &a_exponent);
  b = frexp(b, &b_exponent);
  const double c_fraction = frexp(c, &c_exponent);
  const int exponent = a_exponent + b_exponent;
  if (c_exponent - exponent > 200)
    return c;
  double tail;
  const double sum = fma_parts(a, b, ldexp(c_fraction, max(c_exponent - exponent, -200)), &tail);
  const double rounded = sum + tail;
  const double result = ldexp(rounded, exponent);
  if (fabs(result) > DBL_MIN)
    return result;

  // A denormal was rounded twice, which is wrong if the first rounding made a tie.
  const double dropped = rounded - ldexp(result, -exponent);
  const double remainder = tail - (rounded - sum);
  const bool tie = fabs(dropped) == ldexp(1.0, -1075 - exponent);
  const bool beyond = remainder != 0 && is_negative(remainder) == is_negative(dropped);
  return tie && beyond ? copysign(result + copysign(0x1p-1074, dropped), rounded) : result;
}

HELPER bool is_moderate(double x) {
  return fabs(x) < 0x1p400 && (fabs(x) > 0x1p-400 || x == 0);
}

EXPORT double emulated_fma(double a, double b, double c) {
  if (unlikely(!(is_moderate(a) && is_moderate(b) && is_moderate(c))))
    return fma_of_extremes(a, b, c);
  double tail;
  const double sum = fma_parts(a, b, c, &tail);
  return tail == 0 ? sum : sum + tail;
}
