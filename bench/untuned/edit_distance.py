"""Fuzzy word search: a private row of shorts, strided bytes, and words of uneven length."""

import numpy as np

from spec import Case, Expect, Input, Launch, Output, Rng, sample

SIZES = {"small": dict(count=384), "cpu": dict(count=24_000), "gpu": dict(count=2_000_000)}
LONGEST = 40
QUERY_LENGTH = 27


def make(rng: Rng, count: int) -> Case:
    words = rng.integers(4, size=(count, LONGEST), dtype=np.uint8)
    lengths = rng.integers(15, LONGEST + 1, count, dtype=np.uint8)
    query, result = rng.integers(4, size=QUERY_LENGTH, dtype=np.uint8), Output(count, np.int32)
    args = [Input(words), Input(lengths), Input(query), np.int32(QUERY_LENGTH), result]

    at = sample(rng, count, 4096)
    table = np.zeros((LONGEST + 1, QUERY_LENGTH + 1, at.size), np.int32)
    table += np.indices(table.shape[:2]).sum(axis=0)[..., None]
    for i, j in np.ndindex(LONGEST, QUERY_LENGTH):
        changed = table[i, j] + (words[at, i] != query[j])
        table[i + 1, j + 1] = np.minimum(changed, 1 + np.minimum(table[i, j + 1], table[i + 1, j]))
    want = table[lengths[at], QUERY_LENGTH, np.arange(at.size)]
    return Case([Launch("distances", (count,), None, args)], [Expect(result, want, at)])
