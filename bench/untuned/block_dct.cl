// The transform and quantisation of a JPEG encoder; one work-group takes one block of 8 by 8.
__kernel void transform(__global const uchar *image, __global short *coefficients,
                        __constant float *basis, __constant ushort *steps, __constant uchar *order)
{
    __local float block[8][8], across[8][9];
    const uint u = get_local_id(0), v = get_local_id(1);
    block[v][u] = image[get_global_id(1) * get_global_size(0) + get_global_id(0)] - 128.0f;
    barrier(CLK_LOCAL_MEM_FENCE);

    float sum = 0.0f;
    for (uint k = 0; k < 8; k++)
        sum = mad(basis[8 * u + k], block[v][k], sum);
    across[u][v] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    sum = 0.0f;
    for (uint k = 0; k < 8; k++)
        sum = mad(basis[8 * v + k], across[u][k], sum);
    const size_t number = get_group_id(1) * get_num_groups(0) + get_group_id(0);
    coefficients[64 * number + order[8 * v + u]] = convert_short_sat_rte(sum / steps[8 * v + u]);
}
