// It works out what the functions should give, since the CPU's sub-groups may have another size.
kernel void sub_groups(global uint* out, global const uint* in, uint n) {
  size_t id = get_global_id(0);
  uint lane = get_sub_group_local_id(), size = get_sub_group_size();
  global const uint* row = in + id - lane;
  ulong sum = 0, before = 0;
  uint odd_lanes = 0, odd_most = 0;
  for (uint each = 0; each < size; ++each) {
    sum += row[each];
    before += each < lane ? row[each] : 0;
    odd_lanes |= (row[each] & 1) << each;
    odd_most = row[each] & 1 ? max(odd_most, row[each]) : odd_most;
  }
  uint x = in[id];
  bool is_right = get_sub_group_id() * get_max_sub_group_size() + lane == get_local_id(0);
  is_right &= sub_group_reduce_add((ulong)x) == sum;
  is_right &= sub_group_scan_exclusive_add((ulong)x) == before;
  is_right &= sub_group_shuffle(x, x % size) == row[x % size];
  is_right &= sub_group_broadcast(x, 1) == row[1];
  if (x & 1)
    is_right &= sub_group_ballot(1).x == odd_lanes && sub_group_non_uniform_reduce_max(x) == odd_most;
  out[id] = work_group_reduce_add(x) + is_right;
}
