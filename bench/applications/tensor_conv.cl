// A 3x3 convolution layer with bias and ReLU, written as tensor compilers emit it: sizes are
// constants, indices are flat, and each work-item has four columns of two output channels.
#define TAP(dx, v) \
    acc0 = acc0 + (v) * weights[alu1 + ridx0 * 9 + ridx1 * 3 + dx]; \
    acc1 = acc1 + (v) * weights[alu1 + ridx0 * 9 + ridx1 * 3 + dx + CHANNELS * 9];

__kernel void r_conv_relu(__global float *data0, const __global float *data1,
                          const __global float *weights, const __global float *bias)
{
    int gidx0 = get_group_id(0); /* SIDE / 32 */
    int gidx1 = get_group_id(1); /* SIDE / 4 */
    int gidx2 = get_group_id(2); /* CHANNELS / 8 */
    int lidx0 = get_local_id(0); /* 8 */
    int lidx1 = get_local_id(1); /* 4 */
    int lidx2 = get_local_id(2); /* 4 */
    int x = (gidx0 << 5) + (lidx0 << 2), y = (gidx1 << 2) + lidx1, c = (gidx2 << 3) + (lidx2 << 1);
    int alu0 = x + y * SIDE;
    int alu1 = c * (CHANNELS * 9);
    float4 acc0 = (float4)(0.0f, 0.0f, 0.0f, 0.0f);
    float4 acc1 = (float4)(0.0f, 0.0f, 0.0f, 0.0f);
    for (int ridx0 = 0; ridx0 < CHANNELS; ridx0++) {
        for (int ridx1 = 0; ridx1 < 3; ridx1++) {
            int alu2 = alu0 + ridx0 * (SIDE * SIDE) + (ridx1 - 1) * SIDE;
            bool alu3 = ((y + ridx1 < 1) != 1) & (y + ridx1 < SIDE + 1);
            float4 val0 = alu3 ? *((const __global float4 *)(data1 + alu2)) : (float4)(0.0f);
            float val1 = (alu3 & ((x < 1) != 1)) ? data1[alu2 - 1] : 0.0f;
            float val2 = (alu3 & (x < SIDE - 4)) ? data1[alu2 + 4] : 0.0f;
            TAP(0, (float4)(val1, val0.x, val0.y, val0.z))
            TAP(1, val0)
            TAP(2, (float4)(val0.y, val0.z, val0.w, val2))
        }
    }
    int alu4 = alu0 + c * (SIDE * SIDE);
    *((__global float4 *)(data0 + alu4)) = fmax(acc0 + bias[c], 0.0f);
    *((__global float4 *)(data0 + alu4 + SIDE * SIDE)) = fmax(acc1 + bias[c + 1], 0.0f);
}
