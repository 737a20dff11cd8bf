"""A 3-D Jacobi solver: double precision, a 7-point stencil, wall tests and dependent launches."""

import numpy as np

from spec import Case, Expect, InOut, Input, Launch, Output, Rng, round_up

SIZES = {
    "small": dict(side=18, pairs=1),
    "cpu": dict(side=70, pairs=3),
    "gpu": dict(side=250, pairs=3),
}
GROUP = (32, 4, 1)


def make(rng: Rng, side: int, pairs: int) -> Case:
    u, conductivity = rng.random((side,) * 3), rng.uniform(1, 3, (side,) * 3)
    field, scratch = InOut(u), Output(u.shape, np.float64)
    grid = tuple(round_up(side, extent) for extent in GROUP)
    rest = [Input(conductivity), *[np.int32(side)] * 3]
    there = Launch("sweep", grid, GROUP, [field, scratch, *rest])
    back = Launch("sweep", grid, GROUP, [scratch, field, *rest])

    shifts = [(step, axis) for step in (1, -1) for axis in range(3)]
    faces = [conductivity + np.roll(conductivity, *shift) for shift in shifts]
    want, inside = u.copy(), (slice(1, -1),) * 3
    for _ in range(2 * pairs):
        fluxes = [face * np.roll(want, *shift) for face, shift in zip(faces, shifts, strict=True)]
        want[inside] = (np.sum(fluxes, axis=0) / np.sum(faces, axis=0))[inside]
    return Case([there, back] * pairs, [Expect(field, want, rtol=1e-12)])
