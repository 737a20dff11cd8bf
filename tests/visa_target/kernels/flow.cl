// Uniform values, which are written whatever the mask, under control flow that splits the lanes.
kernel void counter_leaves_with_each_lane(global uint* out, global const uint* in, uint n) {
  uint x = in[get_global_id(0)] % 23, turn = 0, previous = 77, sum = n;
  for (;; previous = turn++) {
    sum = sum * 3 + in[turn];
    if (turn >= x)
      break;
  }
  out[get_global_id(0)] = turn + 100 * previous + sum;
}

kernel void phis_swap(global uint* out, global const uint* in, uint n) {
  uint x = in[get_global_id(0)], a = n, b = 1, c = x, d = x >> 7;
  ulong wide = x;
  for (uint turn = 0; turn < x % 9; ++turn) {
    uint t = a;
    a = b, b = t;
    t = c;
    c = d, d = t;
    t = wide >> 32;
    wide = wide * 77777 + c;
    b += t == 0xffffffff;
  }
  out[get_global_id(0)] = a + 3 * b + 5 * c + 7 * d + (wide >> 20);
}

kernel void exits_from_nested_loops(global uint* out, global const uint* in, uint n) {
  uint x = in[get_global_id(0)], result = 0, i, j = 0;
  for (i = 0; i < n; ++i) {
    if (x >> i & 1)
      continue;
    for (j = 0; j < i; ++j) {
      if (in[i * 8 + j] % 16 == x % 16)
        goto found;
      if (in[j] % 64 == x % 64)
        return;
      if (in[i + j] % 5 == 0)
        break;
      result += j;
    }
    result ^= j << 9;
  }
  i = 99;
found:
  out[get_global_id(0)] = result + 1000 * i + j;
}

kernel void uniform_loop_on_one_side(global uint* out, global const uint* in, uint n) {
  uint x = in[get_global_id(0)], value = n;
  if (x & 1) {
    for (uint turn = 0; turn < n; ++turn)
      value += in[turn];
  } else if (x & 2) {
    value = n & 1 ? in[3] : in[in[4] % 9];
  }
  out[get_global_id(0)] = value;
}

kernel void loop_with_two_entries(global uint* out, global const uint* in, uint n) {
  uint x = in[get_global_id(0)], turn = 0;
  if (x & 4)
    goto second;
first:
  x = x * 5 + turn;
  out[get_global_id(0)] ^= x;
second:
  x = (x >> 1) + in[turn];
  if (++turn < n && x % 7 != 0)
    goto first;
  out[get_global_id(0)] += x + turn;
}

kernel void truth_outlives_its_loop(global uint* out, global const uint* in, uint n) {
  uint x = in[get_global_id(0)], turn = 0;
  bool is_low, is_odd;
  do {
    is_low = in[turn] < x;
    is_odd = (in[turn + 1] ^ x) & 1;
  } while (++turn < n && !(is_low && is_odd));
  out[get_global_id(0)] = is_low != is_odd ? x : is_low ? turn : 5;
}

// No lane takes the branch, so its uniform store and its load from afar must not happen.
kernel void untaken_branch(global uint* out, global const uint* in, uint n) {
  if (in[get_global_id(0)] == n)
    out[1] = in[n << 22];
  switch (in[get_global_id(0)] % 5) {
  case 0:
    out[get_global_id(0) + 2] = n;
    break;
  case 3:
    out[get_global_id(0) + 2] = in[n];
  }
}

kernel void both_edges_enter_a_cycle(global uint* out, global const uint* in, uint n) {
  uint x = in[get_global_id(0)], again = 0, fuel = 0;
  if (x % 16 >= n)
    goto third;
first:
  x = x * 31 + 48;
  if (x % 7 == 0)
    goto third;
second:
  x = x * 31 + 5;
  if (++fuel > 50)
    return;
  if (again < 1 && (x & 5) != 0) {
    ++again;
    goto first;
  }
third:
  x = x * 31 + 64;
  if (again < 1 && (x & 2) != 0) {
    ++again;
    goto second;
  }
  out[get_global_id(0)] = x;
}
