"""A database join by binary search: 64-bit keys and indices, and dependent gathers."""

import numpy as np

from spec import Case, Expect, Input, Launch, Output, Rng, round_up

SIZES = {
    "small": dict(rows=2000, count=4001),
    "cpu": dict(rows=100_000, count=250_001),
    "gpu": dict(rows=4_000_000, count=16_000_001),
}
SPREAD = 1_000_000_007


def make(rng: Rng, rows: int, count: int) -> Case:
    keys = np.sort(rng.integers(rows // 2, size=rows)) * SPREAD
    probes = rng.integers(rows // 2 + 9, size=count) * SPREAD
    amounts, sums = rng.integers(1000, size=rows, dtype=np.int32), Output(count, np.int64)
    args = [Input(keys), Input(amounts), np.uint64(rows), Input(probes), sums, np.uint64(count)]
    totals = np.concatenate([[0], np.cumsum(amounts)])
    want = totals[np.searchsorted(keys, probes, "right")] - totals[np.searchsorted(keys, probes)]
    return Case([Launch("join", (round_up(count, 256),), (256,), args)], [Expect(sums, want)])
