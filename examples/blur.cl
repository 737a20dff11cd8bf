// A three-tap filter along each row. It asks its buffer for the width.
//
//   tenon run examples/blur.cl --global 640,480 in=photo.npy taps=[1,2,1] gain=0.25 --save out=b.npy

kernel void rows(global const float *in, constant float *taps, float gain, global float *out)
{
    int x = get_global_id(0), width = tenon_dim_x(in);
    size_t row = get_global_id(1) * width;
    float sum = 0;
    for (int i = 0; i < 3; i++)
        sum += taps[i] * in[row + clamp(x + i - 1, 0, width - 1)];
    out[row + x] = gain * sum;
}
