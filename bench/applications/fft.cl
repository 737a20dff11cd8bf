static float2 turned(float2 z, float angle)
{
    float c, s = sincos(angle, &c);
    return (float2)(z.x * c - z.y * s, z.x * s + z.y * c);
}

// One radix-4 pass of a batch of Stockham transforms; `done` points are already combined.
__kernel void radix4(__global const float2 *in, __global float2 *out, int done)
{
    const int i = get_global_id(0), quarter = get_global_size(0);
    in += get_global_id(1) * 4 * quarter;
    out += get_global_id(1) * 4 * quarter;

    const int k = i & (done - 1);
    const float angle = -M_PI_2_F * k / done;
    const float2 a = in[i];
    const float2 b = turned(in[i + quarter], angle);
    const float2 c = turned(in[i + 2 * quarter], 2.0f * angle);
    const float2 d = turned(in[i + 3 * quarter], 3.0f * angle);

    const float2 odd = (b - d).yx * (float2)(1.0f, -1.0f);
    out += 4 * (i - k) + k;
    out[0] = a + c + (b + d);
    out[done] = a - c + odd;
    out[2 * done] = a + c - (b + d);
    out[3 * done] = a - c - odd;
}
