"""The geometric and common functions."""

import numpy as np
import pytest

from expressions import REALS, check_exactly, combinations, evaluate, may_be_flushed, padded, vector
from math_functions import Wide, ulp_errors


def norm(rows):
    return np.sqrt((rows * rows).sum(axis=1, keepdims=True))


def direction(rows):
    has_infinity = np.isinf(rows).any(axis=1, keepdims=True)
    rows = np.where(has_infinity, np.where(np.isinf(rows), np.sign(rows), 0 * rows), rows)
    return np.where(norm(rows) == 0, rows, rows / norm(rows))


@pytest.mark.parametrize("lanes", [1, 2, 3, 4])
def test_lengths_at_every_scale(device, real, lanes, rng):
    info = np.finfo(REALS[real])
    scales = np.ldexp(Wide(1), rng.integers(info.minexp - info.nmant, info.maxexp, (4800, 1)))
    # In every other vector the elements differ in scale too.
    scales = np.where(np.arange(4800)[:, None] % 2, scales, rng.choice(scales[:, 0], (4800, lanes)))
    edges = np.transpose(combinations(*[[0, -3, info.max, info.tiny, -np.inf, np.nan]] * lanes))
    x, y = (
        padded(np.concatenate([edges, rng.uniform(-1, 1, (4800, lanes)) * scales]).ravel())
        for _ in range(2)
    )
    inputs = {"x": x.astype(REALS[real]), "y": y.astype(REALS[real])}
    x, y = (Wide(array).reshape(-1, lanes) for array in inputs.values())
    spread = f"({vector(real, lanes)})"
    cases = {
        spread + "length(x)": (norm(x), 0.25 + 0.5 * lanes + 0.5),
        spread + "distance(x, y)": (norm(x - y), 2.5 + 2 * lanes),
        "normalize(x)": (direction(x), 2 + lanes),
    }
    results = evaluate(device, inputs, dict.fromkeys(cases, real), lanes)
    for call, (exact, limit) in cases.items():
        exact_here = np.broadcast_to(exact, x.shape).ravel()
        errors = ulp_errors(results[call], exact_here)
        parts = (*inputs.values(), inputs["x"] - inputs["y"], exact_here.astype(REALS[real]))
        flushed = np.broadcast_to(may_be_flushed(device, *parts), x.size).reshape(x.shape)
        errors[flushed.any(axis=1).repeat(lanes)] = 0
        assert errors.max() <= limit, (call, x[errors.argmax() // lanes])


@pytest.mark.parametrize("lanes", [1, 3])
def test_fast_forms(device, lanes, rng):
    inputs = {name: rng.uniform(-9, 9, 960).astype(np.float32) for name in "xy"}
    inputs["x"][:lanes] = 0
    x, y = (Wide(array).reshape(-1, lanes) for array in inputs.values())
    spread = f"({vector('float', lanes)})"
    cases = {
        spread + "fast_length(x)": norm(x),
        spread + "fast_distance(x, y)": norm(x - y),
        "fast_normalize(x)": direction(x),
    }
    results = evaluate(device, inputs, dict.fromkeys(cases, "float"), lanes)
    for call, exact in cases.items():
        assert ulp_errors(results[call], np.broadcast_to(exact, x.shape).ravel()).max() <= 8, call


@pytest.mark.parametrize("lanes", [1, 3, 4])
def test_products_and_common_functions(device, real, lanes, rng):
    """On numbers of few digits, so that every result is exact."""
    x, y, z = (rng.integers(-16, 17, 960).astype(REALS[real]) / 4 for _ in range(3))
    rows_x, rows_y = x.reshape(-1, lanes), y.reshape(-1, lanes)
    t = np.clip((x + 2) / 2, 0, 1)
    cases = {
        f"({vector(real, lanes)})dot(x, y)": (rows_x * rows_y).sum(axis=1).repeat(lanes),
        "mad(x, y, z)": x * y + z,
        "min(x, y)": np.minimum(x, y),
        "max(x, y)": np.maximum(x, y),
        f"max(x, ({real})1)": np.maximum(x, 1),
        f"fmin(x, ({real})1)": np.minimum(x, 1),
        "clamp(x, min(y, z), max(y, z))": np.sort([x, y, z], axis=0)[1],
        f"clamp(x + ({real})NAN, ({real})-1, ({real})2)": np.full_like(x, -1),
        "mix(x, y, fract_z)": x + (y - x) * (z % 1),
        f"mix(x, y, ({real})0.25f)": x + (y - x) / 4,
        "step(x, y)": (y >= x).astype(x.dtype),
        f"step(({real})1, y)": (y >= 1).astype(x.dtype),
        f"smoothstep(({real})-2, ({real})0, x)": t * t * (3 - 2 * t),
        "ldexp(x, 3)": x * 8,
    }
    if lanes > 2:
        product = np.zeros_like(rows_x)
        product[:, :3] = np.cross(rows_x[:, :3], rows_y[:, :3])
        cases["cross(x, y)"] = product.ravel()
    # Adding zero hides the sign of a zero, which is not specified.
    cases = {f"{call} + ({real})0": expected + 0 for call, expected in cases.items()}
    check_exactly(device, {"x": x, "y": y, "z": z, "fract_z": z % 1}, cases, lanes)
