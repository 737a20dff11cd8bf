"""An image pipeline on bytes: three-byte pixels, mad24 addresses, clamps and a median network."""

import numpy as np

from spec import Array, Case, Expect, Input, Launch, Output, Rng, round_up

SIZES = {
    "small": dict(rows=75, cols=125),
    "cpu": dict(rows=600, cols=1000),
    "gpu": dict(rows=4000, cols=6000),
}
OFFSET = 12


def neighbours(image: Array) -> Array:
    """The nine shifted copies, as [row, column, y, x]."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, mode="edge"), image.shape)


def make(rng: Rng, rows: int, cols: int) -> Case:
    bgr = rng.integers(256, size=(rows, cols, 3), dtype=np.uint8)
    step = round_up(cols + OFFSET, 32)
    grey, smooth = Output((rows, step), np.uint8), Output((rows, step), np.uint8)
    slopes = Output((rows, cols, 2), np.int16)
    frame = list(map(np.int32, (step, OFFSET, rows, cols)))
    grid = (round_up(cols, 16), round_up(rows, 8))
    launches = [
        Launch("to_grey", grid, None, [Input(bgr), grey, *frame]),
        Launch("median", grid, (16, 8), [grey, smooth, *frame]),
        Launch("sobel", grid, (16, 8), [smooth, slopes, *frame]),
    ]

    levels = ((bgr @ np.array([1868, 9617, 4899]) + (1 << 13)) >> 14).astype(np.int16)
    around = neighbours(np.sort(neighbours(levels).reshape(9, rows, cols), axis=0)[4])
    across = np.outer([1, 2, 1], [-1, 0, 1])
    want = np.stack([np.tensordot(taps, around, 2) for taps in (across, across.T)], axis=-1)
    return Case(launches, [Expect(slopes, want)])
