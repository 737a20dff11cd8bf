#define RADIUS 2

__constant sampler_t NEAREST = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

static float level(read_only image2d_t grey, int x, int y)
{
    return read_imagef(grey, NEAREST, (int2)(x, y)).x;
}

// Harris's measure of how much each pixel's window looks like a corner.
__kernel void response(read_only image2d_t grey, __global float *out, float sensitivity)
{
    const int x = get_global_id(0), y = get_global_id(1);
    float xx = 0.0f, xy = 0.0f, yy = 0.0f;
    for (int v = y - RADIUS; v <= y + RADIUS; v++) {
        for (int u = x - RADIUS; u <= x + RADIUS; u++) {
            const float dx = level(grey, u + 1, v) - level(grey, u - 1, v);
            const float dy = level(grey, u, v + 1) - level(grey, u, v - 1);
            xx += dx * dx;
            xy += dx * dy;
            yy += dy * dy;
        }
    }
    out[y * get_image_width(grey) + x] = xx * yy - xy * xy - sensitivity * (xx + yy) * (xx + yy);
}
