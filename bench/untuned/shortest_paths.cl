// One round of Floyd and Warshall's method: may a path through `via` be shorter?
__kernel void relax(__global uint *lengths, __global int *midpoints, const uint nodes,
                    const uint via)
{
    const int to = get_global_id(0), from = get_global_id(1);
    if (to >= nodes || from >= nodes)
        return;
    const uint detour = add_sat(lengths[from * nodes + via], lengths[via * nodes + to]);
    if (detour < lengths[from * nodes + to]) {
        lengths[from * nodes + to] = detour;
        midpoints[from * nodes + to] = via;
    }
}
