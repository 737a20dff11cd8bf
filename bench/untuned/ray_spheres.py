"""A ray tracer with shadows: structs of float3, results through pointers, and divergent loops."""

import numpy as np

from spec import Array, Case, Expect, Input, Launch, Output, Rng, sample_2d

SIZES = {"small": dict(side=64), "cpu": dict(side=512), "gpu": dict(side=4096)}
COUNT = 48
SUN = np.array([0.6, 0, -0.8])


def make(rng: Rng, side: int) -> Case:
    low, high = [-4, -4, 8, 0, 0.3, 0.2, 0, 0], [4, 4, 12, 0, 0.9, 1, 0, 0]
    spheres = rng.uniform(low, high, (COUNT, 8)).astype(np.float32)
    centres, radii, albedos = spheres[:, :3].astype(np.float64), spheres[:, 4], spheres[:, 5]
    image = Output((side, side))
    launch = Launch("render", (side, side), (8, 8), [Input(spheres), np.int32(COUNT), image])

    def distances(origins: Array, directions: Array) -> Array:
        to_centres = centres[:, None] - origins
        along = (to_centres * directions).sum(axis=2)
        room = radii[:, None] ** 2 - (to_centres**2).sum(axis=2) + along**2
        distance = along - np.sqrt(np.abs(room))
        return np.where((room >= 0) & (distance > 0.01), distance, 1e9)

    y, x = sample_2d(rng, side, side, 1 << 13)
    rays = np.stack([x - side // 2, y - side // 2, np.full_like(x, side)], axis=1)
    rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    seen = distances(np.zeros(3), rays)
    nearest, least = seen.argmin(axis=0), seen.min(axis=0)
    points = least[:, None] * rays
    light = np.maximum((points - centres[nearest]) @ SUN / radii[nearest], 0)
    light *= distances(points, SUN).min(axis=0) == 1e9
    want = np.where(least < 1e9, albedos[nearest] * (0.1 + light), 0)
    return Case([launch], [Expect(image, want, (y, x), atol=2e-3, outliers=0.003)])
