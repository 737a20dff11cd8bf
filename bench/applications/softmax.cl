#define GROUP 64

static float combine(float value, bool is_max, __local float *partial)
{
    const size_t me = get_local_id(0);
    partial[me] = value;
    for (size_t span = GROUP / 2; span > 0; span /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span)
            partial[me] = is_max ? fmax(partial[me], partial[me + span])
                                 : partial[me] + partial[me + span];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    value = partial[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

// One group for each row of attention scores; a row sees only the columns up to its own.
__kernel void causal_softmax(__global const float *scores, __global float *out, ulong columns,
                             float scale)
{
    __local float partial[GROUP];
    const size_t row = get_group_id(0), seen = row % columns + 1;
    scores += row * columns;
    out += row * columns;

    float most = -INFINITY;
    for (size_t i = get_local_id(0); i < seen; i += get_local_size(0))
        most = fmax(most, scores[i] * scale);
    most = combine(most, true, partial);

    float sum = 0.0f;
    for (size_t i = get_local_id(0); i < columns; i += get_local_size(0)) {
        float weight = i < seen ? exp(scores[i] * scale - most) : 0.0f;
        out[i] = weight;
        sum += weight;
    }
    sum = combine(sum, false, partial);
    for (size_t i = get_local_id(0); i < columns; i += get_local_size(0))
        out[i] /= sum;
}
