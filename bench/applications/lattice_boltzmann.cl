__constant int step_x[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
__constant int step_y[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
__constant float share[9] = {4.0f / 9,  1.0f / 9,  1.0f / 9,  1.0f / 9, 1.0f / 9,
                             1.0f / 36, 1.0f / 36, 1.0f / 36, 1.0f / 36};

// One D2Q9 step on a torus: pull from the neighbours, then bounce off a wall or relax.
__kernel void stream_and_collide(__global const float *from, __global float *to,
                                 __global const uchar *is_wall, uint width, uint height,
                                 float omega)
{
    const uint x = get_global_id(0), y = get_global_id(1);
    const size_t cell = (size_t)y * width + x, cells = (size_t)width * height;
    float f[9], density = 0.0f, ux = 0.0f, uy = 0.0f;
    for (int k = 0; k < 9; k++) {
        const uint sx = (x + width - step_x[k]) % width, sy = (y + height - step_y[k]) % height;
        f[k] = from[k * cells + sy * width + sx];
        density += f[k];
        ux += step_x[k] * f[k];
        uy += step_y[k] * f[k];
    }
    if (is_wall[cell]) {
        for (int k = 0; k < 9; k++)
            to[k * cells + cell] = f[opposite[k]];
        return;
    }
    ux /= density;
    uy /= density;
    for (int k = 0; k < 9; k++) {
        const float along = 3.0f * (step_x[k] * ux + step_y[k] * uy);
        const float rest = 1.0f + along + 0.5f * along * along - 1.5f * (ux * ux + uy * uy);
        to[k * cells + cell] = f[k] + omega * (share[k] * density * rest - f[k]);
    }
}
