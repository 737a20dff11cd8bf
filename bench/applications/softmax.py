"""Softmax of attention scores: group-strided size_t loops, exp, and barriers in a helper."""

import numpy as np

from spec import Case, Expect, Input, Launch, Output, Rng, sample, uniform

SIZES = {
    "small": dict(heads=1, columns=150),
    "cpu": dict(heads=8, columns=500),
    "gpu": dict(heads=32, columns=1500),
}
GROUP = 64
SCALE = 0.125


def make(rng: Rng, heads: int, columns: int) -> Case:
    rows = heads * columns
    scores, out = uniform(rng, (rows, columns), -40, 40), Output((rows, columns))
    args = [Input(scores), out, np.uint64(columns), np.float32(SCALE)]
    at = sample(rng, rows, 512)
    is_seen = np.arange(columns) <= at[:, None] % columns
    weights = np.exp(SCALE * scores[at].astype(np.float64)) * is_seen
    expect = Expect(out, weights / weights.sum(axis=1, keepdims=True), at, rtol=1e-5)
    return Case([Launch("causal_softmax", (rows * GROUP,), (GROUP,), args)], [expect])
