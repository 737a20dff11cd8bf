"""A library-style matrix product: 8 by 8 groups, float4 tiles and a private block of sums."""

import numpy as np

from spec import Case, Expect, InOut, Input, Launch, Rng, sample, uniform

SIZES = {
    "small": dict(m=64, n=128, k=128),
    "cpu": dict(m=512, n=512, k=384),
    "gpu": dict(m=3072, n=3072, k=2048),
}
ALPHA, BETA = 1.5, -0.5


def make(rng: Rng, m: int, n: int, k: int) -> Case:
    a, b, c = uniform(rng, (k, m)), uniform(rng, (k, n)), InOut(uniform(rng, (m, n)))
    scalars = [*map(np.int32, (m, n, k)), np.float32(ALPHA), np.float32(BETA)]
    launch = Launch("gemm", (n // 8, m // 4), (8, 8), [*scalars, Input(a), Input(b), c])
    at = sample(rng, m, 64)
    want = ALPHA * a[:, at].T.astype(np.float64) @ b + BETA * c.data[at]
    return Case([launch], [Expect(c, want, at, rtol=1e-4)])
