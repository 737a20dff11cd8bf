"""Resampling a photograph: an image argument, read with linear filtering."""

import numpy as np

from spec import Array, Case, Expect, Launch, Output, Picture, Rng, round_up, sample_2d

SIZES = {
    "small": dict(width=125, height=75),
    "cpu": dict(width=1000, height=600),
    "gpu": dict(width=6000, height=4000),
}
STRENGTH = 0.3


def taps(place: Array, size: int) -> list[tuple[Array, Array]]:
    """The two pixels on either side of a normalised coordinate, each with its weight."""
    before, share = np.divmod(place * size - 0.5, 1)
    pixels = np.clip([before, before + 1], 0, size - 1).astype(int)
    return [(pixels[0], 1 - share), (pixels[1], share)]


def make(rng: Rng, width: int, height: int) -> Case:
    photo = rng.integers(255, size=(height, width, 4), dtype=np.uint8)
    out = Output((height, width, 4), np.uint8)
    grid = (round_up(width, 16), round_up(height, 16))
    launch = Launch("straighten", grid, (16, 16), [Picture(photo), out, np.float32(STRENGTH)])

    rows, columns = sample_2d(rng, height, width, 20_000)
    x, y = (columns + 0.5) / width - 0.5, (rows + 0.5) / height - 0.5
    scale = 1 + STRENGTH * (x * x + y * y)
    want = np.zeros((rows.size, 4))
    for row, row_share in taps(0.5 + y * scale, height):
        for column, column_share in taps(0.5 + x * scale, width):
            want += photo[row, column] * (row_share * column_share)[:, None]
    # Texture units keep 8 bits of each weight.
    return Case([launch], [Expect(out, want, (rows, columns), atol=2.5)])
