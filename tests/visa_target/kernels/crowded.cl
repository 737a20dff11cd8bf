// More values than the registers hold, in a loop that lanes leave at different times.
kernel void crowded(global uint* out, global const uint* in, uint n) {
  size_t id = get_global_id(0);
  uint16 rows[8];
#pragma unroll
  for (int row = 0; row < 8; ++row)
    rows[row] = vload16(id + row, in);
  for (uint turn = 0; turn < in[id] % 4; ++turn) {
#pragma unroll
    for (int row = 0; row < 8; ++row)
      rows[row] += rows[(row + 1) % 8].s123456789abcdef0 ^ in[turn];
  }
  uint16 sum = 0;
#pragma unroll
  for (int row = 0; row < 8; ++row)
    sum = sum * 3 + rows[row];
  uint4 part = sum.s0123 ^ sum.s4567 + sum.s89ab ^ sum.scdef;
  out[id] = part.x + 3 * part.y + 5 * part.z + 7 * part.w;
}
