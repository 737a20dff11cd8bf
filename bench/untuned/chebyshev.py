"""An iterative solver in double precision: a padded sparse matrix, and size_t indices."""

import numpy as np

from spec import Case, Expect, InOut, Input, Launch, Rng, round_up

SIZES = {
    "small": dict(rows=1501, steps=2),
    "cpu": dict(rows=60_001, steps=8),
    "gpu": dict(rows=3_000_001, steps=8),
}
WIDTH = 9
KEEP, GAIN = 0.3, 0.1


def make(rng: Rng, rows: int, steps: int) -> Case:
    columns = (np.arange(rows) + rng.integers(-300, 300, (WIDTH, rows))) % rows
    columns[np.arange(WIDTH)[:, None] >= rng.integers(5, WIDTH + 1, rows)] = -1
    values, right, x = rng.random((WIDTH, rows)), rng.random(rows), rng.random(rows)
    system = [Input(values), Input(columns.astype(np.int32)), np.uint64(WIDTH), Input(right)]
    settings = [np.uint64(rows), np.float64(KEEP), np.float64(GAIN)]
    now, later, direction = InOut(x), InOut(np.zeros(rows)), InOut(np.zeros(rows))

    launches, step = [], np.zeros(rows)
    for _ in range(steps):
        args = [*system, now, direction, later, *settings]
        launches.append(Launch("smooth", (round_up(rows, 128),), (128,), args))
        now, later = later, now
        step = KEEP * step + GAIN * (right - (values * x[columns] * (columns >= 0)).sum(axis=0))
        x = x + step
    return Case(launches, [Expect(now, x, atol=1e-12)])
