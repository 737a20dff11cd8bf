"""JPEG's block transform: groups of 8 by 8, a transposed local tile and a permuted store."""

import numpy as np

from spec import Case, Expect, Input, Launch, Output, Rng

SIZES = {
    "small": dict(width=160, height=120),
    "cpu": dict(width=1280, height=960),
    "gpu": dict(width=8192, height=6144),
}


def make(rng: Rng, width: int, height: int) -> Case:
    image = rng.integers(256, size=(height, width), dtype=np.uint8)
    v, u = np.indices((8, 8))
    basis = np.cos(np.pi * v * (2 * u + 1) / 16) * np.where(v == 0, 8**-0.5, 0.5)
    steps = (4 + 3 * (u + v)).astype(np.uint16)
    zigzag = np.lexsort((np.where((u + v) % 2, v, u).ravel(), (u + v).ravel()))
    tables = [basis.astype(np.float32), steps, np.argsort(zigzag).astype(np.uint8)]
    out = Output((image.size // 64, 64), np.int16)
    launch = Launch("transform", (width, height), (8, 8), [Input(image), out, *map(Input, tables)])

    blocks = image.reshape(height // 8, 8, width // 8, 8).swapaxes(1, 2) - 128.0
    want = (basis @ blocks @ basis.T / steps).reshape(-1, 64)[:, zigzag]
    return Case([launch], [Expect(out, want, atol=0.501)])
