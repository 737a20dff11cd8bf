typedef struct {
    int first_edge;
    int edge_count;
} Node;

// Visits the neighbours of the nodes at one level, and queues those that are new.
__kernel void expand(__global const Node *nodes, __global const int *edges, __global int *levels,
                     __global int *queue, __global int *level_starts, __global int *queued,
                     int level)
{
    const int end = level_starts[level + 1];
    for (int i = level_starts[level] + get_global_id(0); i < end; i += get_global_size(0)) {
        const Node node = nodes[queue[i]];
        for (int e = node.first_edge; e < node.first_edge + node.edge_count; e++) {
            const int neighbour = edges[e];
            if (atomic_cmpxchg(&levels[neighbour], -1, level + 1) == -1)
                queue[atomic_inc(queued)] = neighbour;
        }
    }
}

__kernel void close_level(__global int *level_starts, __global const int *queued, int level)
{
    level_starts[level + 2] = *queued;
}
