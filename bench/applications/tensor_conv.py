"""A generated convolution layer: narrow 3-D groups, float4 accumulators and gated loads."""

import numpy as np

from spec import Case, Expect, Input, Launch, Output, Rng, uniform

SIZES = {
    "small": dict(side=32, channels=8),
    "cpu": dict(side=96, channels=32),
    "gpu": dict(side=256, channels=128),
}


def make(rng: Rng, side: int, channels: int) -> Case:
    image = uniform(rng, (channels, side, side), -1, 1)
    weights, bias = uniform(rng, (channels, channels, 3, 3), -1, 1), uniform(rng, channels)
    out = Output(image.shape)
    args = [out, Input(image), Input(weights), Input(bias)]
    launch = Launch("r_conv_relu", (side // 4, side, channels // 2), (8, 4, 4), args)

    padded = np.pad(image.astype(np.float64), ((0, 0), (1, 1), (1, 1)))
    want = bias[:, None, None] + sum(
        np.tensordot(weights[:, :, y, x], padded[:, y : y + side, x : x + side], 1)
        for y, x in np.ndindex(3, 3)
    )
    expect = Expect(out, np.maximum(want, 0), atol=1e-3)
    return Case([launch], [expect], f"-DSIDE={side} -DCHANNELS={channels}")
