"""A fluid solver: periodic indices by run-time %, constant tables and a branch at walls."""

import numpy as np

from spec import Array, Case, Expect, InOut, Input, Launch, Output, Rng, uniform

SIZES = {
    "small": dict(width=60, height=30),
    "cpu": dict(width=500, height=260),
    "gpu": dict(width=3000, height=2000),
}
STEPS = np.array([(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)])
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]
SHARE = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]).reshape(9, 1, 1) / 36
OMEGA = 1.25
PAIRS = 2


def advance(state: Array, is_wall: Array) -> Array:
    f = np.array([np.roll(plane, step, (1, 0)) for plane, step in zip(state, STEPS, strict=True)])
    density = f.sum(axis=0)
    velocity = np.tensordot(STEPS.T, f, 1) / density
    along = 3 * np.tensordot(STEPS, velocity, 1)
    rest = SHARE * density * (1 + along + along**2 / 2 - 1.5 * (velocity**2).sum(axis=0))
    return np.where(is_wall, f[OPPOSITE], f + OMEGA * (rest - f))


def make(rng: Rng, width: int, height: int) -> Case:
    start = (SHARE * uniform(rng, (9, height, width), 0.9, 1.1)).astype(np.float32)
    y, x = np.indices((height, width))
    is_wall = (np.hypot(x - width / 4, y - height / 2) < height / 6) | (y == 0)
    state, scratch = InOut(start), Output(start.shape)
    rest = [Input(is_wall), np.uint32(width), np.uint32(height), np.float32(OMEGA)]
    there = Launch("stream_and_collide", (width, height), None, [state, scratch, *rest])
    back = Launch("stream_and_collide", (width, height), None, [scratch, state, *rest])

    want = start.astype(np.float64)
    for _ in range(2 * PAIRS):
        want = advance(want, is_wall)
    return Case([there, back] * PAIRS, [Expect(state, want, atol=1e-5)])
