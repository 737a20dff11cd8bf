// The Philox 4x32-10 generator of Salmon, Moraes, Dror and Shaw.
static uint4 philox(uint4 counter, uint2 key)
{
    for (int round = 0; round < 10; round++) {
        const uint2 factors = (uint2)(0xD2511F53u, 0xCD9E8D57u);
        const uint2 high = mul_hi(factors, counter.xz), low = factors * counter.xz;
        counter = (uint4)(high.y ^ counter.y ^ key.x, low.y, high.x ^ counter.w ^ key.y, low.x);
        key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
    }
    return counter;
}

static float4 normals(uint4 bits)
{
    const float4 unit = (convert_float4(bits >> 9) + 0.5f) * 0x1p-23f;
    const float2 radius = sqrt(-2.0f * log(unit.even)), angle = 2.0f * M_PI_F * unit.odd;
    return (float4)(radius * cos(angle), radius * sin(angle));
}

// The mean price along each of many random paths.
__kernel void average_price(__global float *means, uint2 seed, int blocks, float drift, float swing)
{
    const size_t path = get_global_id(0);
    float price = 1.0f, sum = 0.0f;
    for (int block = 0; block < blocks; block++) {
        float growth[4];
        vstore4(exp(drift + swing * normals(philox((uint4)(path, block, 0, 0), seed))), 0, growth);
        for (int i = 0; i < 4; i++) {
            price *= growth[i];
            sum += price;
        }
    }
    means[path] = sum / (4 * blocks);
}
