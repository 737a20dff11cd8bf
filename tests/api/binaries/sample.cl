// Each stored binary is `tenon compile sample.cl --cpu x86-64-v2` of its release. Never remake one.
constant int offsets[2] = {100, 200};

kernel void k(global int *x, int factor) {
  local int shared[64];
  size_t me = get_local_id(0);
  shared[me] = factor * get_global_id(0) + offsets[factor > 5];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = shared[get_local_size(0) - 1 - me] + tenon_dim_x(x);
  if (me == 0)
    printf("%s %d\n", "group", (int)get_group_id(0));
}
