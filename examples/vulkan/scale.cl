kernel void scale(global float* x, float factor) {
  size_t i = get_global_id(0);
  if (i < tenon_dim_x(x))
    x[i] *= factor;
}
