// C = alpha * A' * B + beta * C, as auto-tuned BLAS libraries write it: tiles in local memory, and
// a block of results in each work-item's registers. A is K by M, and B is K by N.
#define SIDE 8   // Of a work-group.
#define ROWS 4   // Results in a work-item: this many rows,
#define QUADS 2  // by this many float4s.
#define DEPTH 16 // Of a tile.
#define TILE_M (SIDE * ROWS)
#define TILE_N (SIDE * QUADS)

__kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1)))
void gemm(const int m, const int n, const int k, const float alpha, const float beta,
          const __global float *restrict a, const __global float4 *restrict b, __global float4 *c)
{
    __local float a_tile[DEPTH * TILE_M];
    __local float4 b_tile[DEPTH * TILE_N];
    const int tx = get_local_id(0), ty = get_local_id(1), me = ty * SIDE + tx;
    const int top = get_group_id(1) * TILE_M, left = get_group_id(0) * TILE_N;

    float4 sums[ROWS][QUADS];
#pragma unroll
    for (int i = 0; i < ROWS * QUADS; i++)
        sums[i / QUADS][i % QUADS] = 0.0f;

    for (int start = 0; start < k; start += DEPTH) {
        for (int i = me; i < DEPTH * TILE_M; i += SIDE * SIDE)
            a_tile[i] = a[(start + i / TILE_M) * m + top + i % TILE_M];
        for (int i = me; i < DEPTH * TILE_N; i += SIDE * SIDE)
            b_tile[i] = b[(start + i / TILE_N) * (n / 4) + left + i % TILE_N];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int d = 0; d < DEPTH; d++) {
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                const float factor = a_tile[d * TILE_M + ty * ROWS + r];
#pragma unroll
                for (int q = 0; q < QUADS; q++)
                    sums[r][q] += factor * b_tile[d * TILE_N + q * SIDE + tx];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

#pragma unroll
    for (int i = 0; i < ROWS * QUADS; i++) {
        const int at = (top + ty * ROWS + i / QUADS) * (n / 4) + left + i % QUADS * SIDE + tx;
        c[at] = alpha * sums[i / QUADS][i % QUADS] + beta * c[at];
    }
}
