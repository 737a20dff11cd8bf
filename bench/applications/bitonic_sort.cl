#define GROUP 128
#define BLOCK (2 * GROUP)

// One step of the network, for partners that are too far apart to share a block.
__kernel void merge_far(__global uint *keys, uint run, uint gap)
{
    uint pair = get_global_id(0);
    uint low = 2 * pair - (pair & (gap - 1));
    uint a = keys[low], b = keys[low + gap];
    if ((a > b) == ((low & run) == 0)) {
        keys[low] = b;
        keys[low + gap] = a;
    }
}

// All the steps within a block, for runs from `first` to `last` long.
__kernel void merge_near(__global uint *keys, uint first, uint last)
{
    __local uint block[BLOCK];
    uint me = get_local_id(0), base = get_group_id(0) * BLOCK;
    block[me] = keys[base + me];
    block[me + GROUP] = keys[base + me + GROUP];
    for (uint run = first; run <= last; run <<= 1) {
        for (uint gap = min(run, (uint)BLOCK) >> 1; gap > 0; gap >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint low = 2 * me - (me & (gap - 1));
            uint a = block[low], b = block[low + gap];
            if ((a > b) == (((base + low) & run) == 0)) {
                block[low] = b;
                block[low + gap] = a;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[base + me] = block[me];
    keys[base + me + GROUP] = block[me + GROUP];
}
