#pragma OPENCL EXTENSION cl_khr_fp16 : enable

uint fold(ulong x) {
  return x * 0x9e3779b97f4a7c15 >> 32;
}

uint bits(float x) {
  return isnan(x) ? 1 : as_uint(x);
}

kernel void long_arithmetic(global uint* out, global const uint* in, uint n) {
  size_t id = get_global_id(0);
  long x = (long)upsample(in[id], in[id + 300]) >> in[id + 1] % 64;
  long y = (long)upsample(in[id + 600], in[id + 900]) >> in[id + 2] % 64 | 2;
  out[id] = fold(x / y) + fold(x % y * 3) + fold((ulong)x / y * 5) + fold((ulong)x % y * 7) +
            fold(mul_hi(x, y)) + fold(mad_sat(x, y, x)) + fold(rotate(x, y)) + clz(x) * 11 +
            ctz(x << n) * 13 + popcount(y) + fold(abs_diff(x, y)) + fold(add_sat(x, y));
}

kernel void constant_divisors(global uint* out, global const uint* in, uint n) {
  size_t id = get_global_id(0);
  int x = id < 2 ? INT_MAX + (uint)id : in[id];
  long y = id < 2 ? LONG_MAX + (ulong)id : upsample(x, in[id + 300]);
  out[id] = x / 7 + x % -7 * 3 + x / 8 * 5 + x / -3 + (uint)x / 7 * 9 + (uint)x / 14 + (uint)x % 10 +
            x % 16 + (char)x / 5 + (ushort)x % 77 + fold(y / 1000003) + fold((ulong)y / 7) +
            fold(y % -10) + fold(y / 4);
}

kernel void conversions(global uint* out, global const uint* in, uint n) {
  size_t id = get_global_id(0);
  long x = (long)upsample(in[id], in[id + 300] & in[id + 2]) >> in[id + 1] % 64;
  float y = ldexp(as_float(in[id] & 0x807fffff | 0x3f000000), (int)(in[id + 3] % 70));
  out[id] = bits(x) + bits((ulong)x) * 3 + bits(convert_float_rtz(x)) + fold(convert_long_sat(y)) +
            fold(convert_ulong_sat_rtp(y)) + convert_char_sat(y) + bits((short)x);
}

// Built with correctly rounded division and roots. The exponents reach both ends of the range.
kernel void exact_division(global uint* out, global const uint* in, uint n) {
  const float special[] = {0.0f, -0.0f, INFINITY, NAN, 1, FLT_MAX, FLT_MIN, 0x1p-149f, 3, -2};
  size_t id = get_global_id(0);
  uint hash = 0;
  for (uint turn = 0; turn < 100; ++turn) {
    uint a = in[id * 200 + turn], b = in[id * 200 + 100 + turn];
    float x = id < 10 ? special[id] : as_float(id % 4 == 0 ? a >> a % 32 : a);
    float y = turn < 10 ? special[turn] : as_float(id % 3 == 0 ? b >> b % 32 : b);
    hash = hash * 31 + bits(x / y) + bits(sqrt(x)) * 7;
  }
  out[id] = hash;
}

kernel void halves(global uint* out, global const uint* in, uint n) {
  size_t id = get_global_id(0);
  half2 x = as_half2(in[id] & 0xbfffbfff);
  half y = -x.x * x.y;
  for (uint turn = 0; turn < in[id + 1] % 4; ++turn)
    y = fmax(y + fabs(x.y), (half)turn);
  out[id] = as_ushort(y) + (x.x < y) + (int)(y * 9) + bits(vload_half(id, (global half*)in));
}

// Widths and intrinsics that the optimiser makes of its own accord.
kernel void odd_widths(global uint* out, global const uint* in, uint n) {
  size_t id = get_global_id(0);
  uint x = in[id], y = in[id + 300];
  _BitInt(23) small = (_BitInt(23))x >> y % 23;
  _BitInt(45) middle = (_BitInt(45))upsample(x, y) / ((_BitInt(45))small | 2);
  unsigned _BitInt(100) large = (unsigned _BitInt(100))upsample(y, x) << x % 100;
  large = large * large / (y | 1) - middle;
  int product;
  ulong sum;
  uint flags = __builtin_mul_overflow((int)x >> y % 32, (int)y >> 9, &product) +
               2 * __builtin_add_overflow(upsample(x, y), upsample(y, x), &sum) +
               4 * any((int4)(x, y, x << 1, y << 1) < 0 & (int4)x < (int4)y) +
               8 * isnormal(as_float(x >> y % 12)) + 16 * (small < middle);
  out[id] = small + fold(middle) + fold(large >> 37) + fold(large) * 3 + product + fold(sum) + flags +
            fold(__builtin_bswap64(sum)) + __builtin_bitreverse16(x) + clz((uchar)y) + ctz((short)x);
}
