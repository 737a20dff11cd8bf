"""Batched FFTs: float2 arithmetic, sincos, and stores whose stride changes with each pass."""

import numpy as np

from spec import Case, Expect, Input, Launch, Output, Rng, sample, uniform

SIZES = {"small": dict(batch=2), "cpu": dict(batch=128), "gpu": dict(batch=4096)}
PASSES = 6
POINTS = 4**PASSES


def make(rng: Rng, batch: int) -> Case:
    signal = uniform(rng, (batch, POINTS, 2), -1, 1)
    even, odd = Output(signal.shape), Output(signal.shape)
    buffers = [Input(signal), *[odd, even] * (PASSES // 2)]
    launches = [
        Launch("radix4", (POINTS // 4, batch), None, [*buffers[k : k + 2], np.int32(4**k)])
        for k in range(PASSES)
    ]
    at = sample(rng, batch, 16)
    spectrum = np.fft.fft(signal[at].view(np.complex64)[..., 0])
    want = np.stack([spectrum.real, spectrum.imag], axis=-1)
    return Case(launches, [Expect(even, want, at, atol=1e-3)])
