#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define AT(i, j, k) (((k) * ny + (j)) * nx + (i))

// One Jacobi sweep of a diffusion problem whose conductivity varies; the walls keep their values.
__kernel void sweep(__global const double *restrict u, __global double *restrict next,
                    __global const double *restrict conductivity, const int nx, const int ny,
                    const int nz)
{
    const int i = get_global_id(0), j = get_global_id(1), k = get_global_id(2);
    if (i >= nx || j >= ny || k >= nz)
        return;
    if (i == 0 || j == 0 || k == 0 || i == nx - 1 || j == ny - 1 || k == nz - 1) {
        next[AT(i, j, k)] = u[AT(i, j, k)];
        return;
    }
    const int neighbours[6] = {AT(i - 1, j, k), AT(i + 1, j, k), AT(i, j - 1, k),
                               AT(i, j + 1, k), AT(i, j, k - 1), AT(i, j, k + 1)};
    double flux = 0.0, total = 0.0;
    for (int n = 0; n < 6; n++) {
        const double face = 0.5 * (conductivity[AT(i, j, k)] + conductivity[neighbours[n]]);
        flux += face * u[neighbours[n]];
        total += face;
    }
    next[AT(i, j, k)] = flux / total;
}
