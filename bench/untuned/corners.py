"""Corner detection: a window of unfiltered reads from an image argument."""

import numpy as np

from spec import Array, Case, Expect, Launch, Output, Picture, Rng, sample_2d, uniform

SIZES = {
    "small": dict(width=72, height=40),
    "cpu": dict(width=480, height=320),
    "gpu": dict(width=3840, height=2160),
}
SIDE = 5
SENSITIVITY = 0.04


def make(rng: Rng, width: int, height: int) -> Case:
    grey, out = uniform(rng, (height, width)), Output((height, width))
    args = [Picture(grey), out, np.float32(SENSITIVITY)]

    at = sample_2d(rng, height, width, 20_000)
    padded = np.pad(grey.astype(np.float64), SIDE // 2 + 1, mode="edge")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]

    def summed(values: Array) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(values, (SIDE, SIDE))
        return np.asarray(windows[at].sum(axis=(1, 2)))

    xx, xy, yy = summed(dx * dx), summed(dx * dy), summed(dy * dy)
    want = xx * yy - xy * xy - SENSITIVITY * (xx + yy) ** 2
    launch = Launch("response", (width, height), None, args)
    return Case([launch], [Expect(out, want, at, atol=1e-3)])
