import numpy as np
import pytest

from expressions import (
    TYPES,
    check_exactly,
    combinations,
    integer_like,
    padded,
    preamble,
    random_bits,
    random_integers,
    real_edges,
    vector,
)


@pytest.mark.parametrize("lanes", [1, 4])
def test_comparisons_and_classes(device, real, lanes):
    x, y = map(padded, combinations(real_edges(real), real_edges(real)))
    truths = {
        "isequal(x, y)": x == y,
        "isnotequal(x, y)": x != y,
        "isgreater(x, y)": x > y,
        "isgreaterequal(x, y)": x >= y,
        "isless(x, y)": x < y,
        "islessequal(x, y)": x <= y,
        "islessgreater(x, y)": (x < y) | (x > y),
        "isordered(x, y)": (x == x) & (y == y),
        "isunordered(x, y)": (x != x) | (y != y),
        "isnan(x)": np.isnan(x),
        "isinf(x)": np.isinf(x),
        "isfinite(x)": np.isfinite(x),
        "isnormal(x)": np.isfinite(x) & (np.abs(x) >= np.finfo(x.dtype).tiny),
        "signbit(x)": np.signbit(x),
    }
    dtype, true = (np.int32, 1) if lanes == 1 else (TYPES[integer_like(real)], -1)
    cases = {call: (truth * true).astype(dtype) for call, truth in truths.items()}
    check_exactly(device, {"x": x, "y": y}, cases, lanes)


@pytest.mark.parametrize("lanes", [1, 3])
def test_selections(device, number, lanes, rng):
    signed, unsigned = integer_like(number), integer_like(number, signed=False)
    x, y = random_bits(rng, number, 960), random_bits(rng, number, 960)
    m = random_integers(rng, signed, 960)
    mixed = (x.view(m.dtype) & ~m | y.view(m.dtype) & m).view(x.dtype)
    chosen = np.where(m != 0 if lanes == 1 else m < 0, y, x)
    negative = (m < 0).reshape(-1, lanes)
    cases = {
        f"bitselect(x, y, as_{vector(number, lanes)}(m))": mixed,
        "select(x, y, m)": chosen,
        f"select(x, y, as_{vector(unsigned, lanes)}(m))": chosen,
        f"({vector('int', lanes)})any(m)": np.int32(negative.any(axis=1).repeat(lanes)),
        f"({vector('int', lanes)})all(m)": np.int32(negative.all(axis=1).repeat(lanes)),
    }
    check_exactly(device, {"x": x, "y": y, "m": m}, cases, lanes)


@pytest.mark.parametrize(
    ("number", "sources", "lanes"),
    [("uchar", 16, 2), ("short", 2, 8), ("float", 4, 4), ("double", 8, 2), ("half", 2, 2)],
    indirect=["number"],
)
def test_shuffles(device, number, sources, lanes, rng):
    unsigned, count = integer_like(number, signed=False), 100
    pairs = rng.integers(0, 100, (count, 2 * sources)).astype(TYPES[number])
    masks = random_bits(rng, unsigned, count * lanes).reshape(count, lanes)
    out = np.zeros((count, 2, lanes), pairs.dtype)
    source = f"""kernel void k(global {number}{sources}* pairs, global {unsigned}{lanes}* masks,
                               global {number}{lanes}* out) {{
      size_t i = get_global_id(0);
      out[2 * i] = shuffle(pairs[2 * i], masks[i]);
      out[2 * i + 1] = shuffle2(pairs[2 * i], pairs[2 * i + 1], masks[i]);
    }}"""
    device.run(preamble(device) + source, (count,), None, pairs, masks, out)
    for column, size in enumerate([sources, 2 * sources]):
        expected = np.take_along_axis(pairs, (masks % size).astype(int), axis=1)
        np.testing.assert_array_equal(out[:, column], expected)
