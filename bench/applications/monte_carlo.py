"""Random price paths: a counter-based generator with mul_hi, and maths on short vectors."""

import numpy as np

from spec import Array, Case, Expect, Launch, Output, Rng, sample

SIZES = {"small": dict(paths=512), "cpu": dict(paths=1 << 15), "gpu": dict(paths=1 << 22)}
BLOCKS = 12
SEED = (2024, 7)
DRIFT, SWING = 0.001, 0.03
WORD = 0xFFFFFFFF


def philox(path: Array, block: int) -> Array:
    x, y, z, w = (np.zeros_like(path) + word for word in (path, block, 0, 0))
    for k in range(10):
        keys = (SEED[0] + k * 0x9E3779B9) & WORD, (SEED[1] + k * 0xBB67AE85) & WORD
        first, second = x * 0xD2511F53, z * 0xCD9E8D57
        x, y, z, w = (
            second >> 32 ^ y ^ keys[0],
            second & WORD,
            first >> 32 ^ w ^ keys[1],
            first & WORD,
        )
    return np.array([x, y, z, w])


def make(rng: Rng, paths: int) -> Case:
    means = Output(paths)
    seed = np.uint64(SEED[1] << 32 | SEED[0])
    args = [means, seed, np.int32(BLOCKS), np.float32(DRIFT), np.float32(SWING)]
    at = sample(rng, paths, 4096)
    normals = []
    for block in range(BLOCKS):
        unit = ((philox(at.astype(np.uint64), block) >> 9) + 0.5) * 2.0**-23
        radius, angle = np.sqrt(-2 * np.log(unit[::2])), 2 * np.pi * unit[1::2]
        normals += [*(radius * np.cos(angle)), *(radius * np.sin(angle))]
    want = np.exp(DRIFT + SWING * np.array(normals)).cumprod(axis=0).mean(axis=0)
    return Case(
        [Launch("average_price", (paths,), None, args)], [Expect(means, want, at, rtol=1e-4)]
    )
