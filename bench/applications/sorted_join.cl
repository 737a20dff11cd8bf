static ulong lower_bound(__global const long *keys, ulong count, long wanted)
{
    ulong first = 0;
    while (count > 0) {
        ulong step = count / 2;
        if (keys[first + step] < wanted) {
            first += step + 1;
            count -= step + 1;
        } else {
            count = step;
        }
    }
    return first;
}

// For each probe, the sum of the amounts of the rows that have its key.
__kernel void join(__global const long *keys, __global const int *amounts, ulong rows,
                   __global const long *probes, __global long *sums, ulong probe_count)
{
    const size_t i = get_global_id(0);
    if (i >= probe_count)
        return;
    const long wanted = probes[i];
    long sum = 0;
    for (ulong row = lower_bound(keys, rows, wanted); row < rows && keys[row] == wanted; ++row)
        sum += amounts[row];
    sums[i] = sum;
}
