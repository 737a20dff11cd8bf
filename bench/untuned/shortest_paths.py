"""All shortest paths: hundreds of short launches that update one matrix in place."""

import numpy as np

from spec import Case, Expect, InOut, Launch, Rng, round_up

SIZES = {"small": dict(nodes=50), "cpu": dict(nodes=250), "gpu": dict(nodes=700)}
NO_PATH = 0xFFFFFFFF


def make(rng: Rng, nodes: int) -> Case:
    shape = (nodes, nodes)
    want = np.where(rng.random(shape) < 0.1, rng.integers(1, 100, shape), NO_PATH)
    np.fill_diagonal(want, 0)
    last_via = np.full(shape, -1, np.int32)
    lengths, midpoints = InOut(want.astype(np.uint32)), InOut(last_via.copy())
    launches = []
    for via in range(nodes):
        args = [lengths, midpoints, np.uint32(nodes), np.uint32(via)]
        launches.append(Launch("relax", (round_up(nodes, 16),) * 2, (16, 16), args))
        detour = want[:, via, None] + want[via]
        last_via[detour < want] = via
        want = np.minimum(want, detour)
    return Case(launches, [Expect(lengths, want), Expect(midpoints, last_via)])
