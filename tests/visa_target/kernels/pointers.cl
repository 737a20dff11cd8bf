// Pointers that are chosen at run time.
kernel void chosen_by_each_lane(global uint* out, global const uint* in, uint n) {
  size_t id = get_global_id(0);
  global const uint* from = in[id] & 1 ? in + n : out + 200;
  out[id] = from[id % 50];
}

kernel void chosen_by_all_lanes(global uint* out, global const uint* in, uint n) {
  global const uint* from = n > 5 ? in : out;
  global const uint* other = out + 200;
  uint sum = 0;
  for (uint turn = 0; turn < n; ++turn) {
    sum = sum * 3 + *from++;
    global const uint* t = from;
    from = other, other = t;
  }
  out[get_global_id(0)] = sum + (from == other) + (from != 0);
}
