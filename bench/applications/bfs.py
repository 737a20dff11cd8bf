"""Breadth-first search with a queue: uneven edge lists, gathers and atomics that return values."""

import numpy as np

from spec import Array, Case, Expect, InOut, Input, Launch, Rng

SIZES = {
    "small": dict(count=3000, items=256),
    "cpu": dict(count=200_000, items=4096),
    "gpu": dict(count=4_000_000, items=1 << 18),
}


def make(rng: Rng, count: int, items: int) -> Case:
    degrees = 1 + rng.geometric(1 / 5, count)
    nodes = np.stack([np.cumsum(degrees) - degrees, degrees], axis=1).astype(np.int32)
    sources = np.repeat(np.arange(count), degrees)
    edges = rng.integers(count, size=sources.size, dtype=np.int32)

    start: Array = np.full(count, -1, np.int32)
    start[0] = 0
    want, depth = start.copy(), 0
    while (reached := edges[want[sources] == depth]).size:
        depth += 1
        want[reached[want[reached] < 0]] = depth

    levels, queue = InOut(start), InOut(np.zeros(count, np.int32))
    starts = InOut(np.minimum(np.arange(depth + 2), 1).astype(np.int32))
    queued = InOut(np.ones(1, np.int32))
    graph = [Input(nodes), Input(edges), levels, queue, starts, queued]
    launches = []
    for level in map(np.int32, range(depth)):
        launches.append(Launch("expand", (items,), (64,), [*graph, level]))
        launches.append(Launch("close_level", (1,), None, [starts, queued, level]))
    total = np.array([np.count_nonzero(want >= 0)])
    return Case(launches, [Expect(levels, want), Expect(queued, total)])
