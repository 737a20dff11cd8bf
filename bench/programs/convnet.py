"""A convolutional classifier's forward pass in tinygrad, checked against numpy."""

from __future__ import annotations

import os
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from programs.job import Job, serve
from spec import Array, Rng, uniform

PICTURES = (32, 3, 32, 32)
CHANNELS = (3, 32, 64, 128)  # Each layer is a 3 x 3 convolution, ReLU and 2 x 2 pooling.
FEATURES, CLASSES = 128 * 4 * 4, 10


def reference(x: Array, filters: list[Array], dense: Array) -> Array:
    for weights in filters:
        windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (1, 1, 3, 3))
        x = np.einsum("ncyxabij,ocij->noyx", windows, weights, optimize=True).clip(min=0)
        count, channels, height, width = x.shape
        x = x.reshape(count, channels, height // 2, 2, width // 2, 2).max(axis=(3, 5))
    scores = x.reshape(len(x), -1) @ dense
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


def make(_: str, rng: Rng) -> Job:
    os.environ.update(DEV="CL", CACHELEVEL="0")  # Read when tinygrad is imported.
    from tinygrad import Device, Tensor, TinyJit

    pictures = uniform(rng, PICTURES)
    filters = [
        uniform(rng, (outputs, inputs, 3, 3), -1, 1) / np.float32(inputs**0.5)
        for inputs, outputs in pairwise(CHANNELS)
    ]
    dense = uniform(rng, (FEATURES, CLASSES), -0.02, 0.02)
    on_pictures, on_dense, *on_filters = (
        Tensor(values).realize() for values in (pictures, dense, *filters)
    )

    def forward(x: Tensor) -> Tensor:
        for weights in on_filters:
            x = x.conv2d(weights, padding=1).relu().max_pool2d()
        return (x.flatten(1) @ on_dense).log_softmax().realize()

    model = TinyJit(forward)
    result: Tensor = None

    def run() -> None:
        nonlocal result
        result = model(on_pictures)
        Device["CL"].synchronize()

    return Job(run, lambda: result.numpy(), reference(pictures, filters, dense), atol=1e-3)


if __name__ == "__main__":
    serve(make)
