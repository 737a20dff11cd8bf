kernel void lookup(global int *levels, global const int *table)
{
    size_t i = get_global_id(0);
    levels[i] = table[levels[i]];
}
