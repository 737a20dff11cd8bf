import numpy as np
import pytest

from expressions import (
    INTEGERS,
    NAMES,
    check_exactly,
    combinations,
    integer_edges,
    integer_like,
    padded,
    random_integers,
    vector,
)


def sample(rng, name):
    edges = combinations(*[integer_edges(name)] * 3)
    columns = (np.concatenate([edge, random_integers(rng, name, 1000)]) for edge in edges)
    return dict(zip("xyz", map(padded, columns), strict=True))


def wrapped(values, name):
    """From Python's unbounded integers."""
    return (values % 2**64).astype(np.uint64).astype(INTEGERS[name])


def each(function, *arrays):
    return np.frompyfunc(function, len(arrays), 1)(*arrays)


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.parametrize("name", INTEGERS)
def test_integer_functions(device, name, lanes, rng):
    inputs = sample(rng, name)
    x, y, z = (array.astype(object) for array in inputs.values())
    limits = np.iinfo(INTEGERS[name])
    bits, unsigned = limits.bits, integer_like(name, signed=False)
    pattern = x % 2**bits

    def saturated(values):
        return np.minimum(np.maximum(values, limits.min), limits.max)

    exact = {
        "add_sat(x, y)": saturated(x + y),
        "sub_sat(x, y)": saturated(x - y),
        "mad_sat(x, y, z)": saturated(x * y + z),
        "hadd(x, y)": (x + y) >> 1,
        "rhadd(x, y)": (x + y + 1) >> 1,
        "min(x, y)": np.minimum(x, y),
        "max(x, y)": np.maximum(x, y),
        f"min(x, ({name})3)": np.minimum(x, 3),
        f"clamp(x, ({name})2, ({name})99)": np.clip(x, 2, 99),
        "clamp(x, min(y, z), max(y, z))": np.sort([x, y, z], axis=0)[1],
        "mul_hi(x, y)": x * y >> bits,
        "mad_hi(x, y, z)": (x * y >> bits) + z,
        "clz(x)": bits - each(int.bit_length, pattern),
        "ctz(x)": np.where(x == 0, bits, each(int.bit_length, x & -x) - 1),
        "popcount(x)": each(int.bit_count, pattern),
        "rotate(x, y)": pattern << y % bits | pattern >> bits - y % bits,
    }
    if bits == 32:
        exact["mul24(x >> 8, y >> 8)"] = (x >> 8) * (y >> 8)
        exact["mad24(x >> 8, y >> 8, z)"] = (x >> 8) * (y >> 8) + z
    cases = {call: wrapped(values, name) for call, values in exact.items()}
    cases["abs(x)"] = wrapped(abs(x), unsigned)
    cases["abs_diff(x, y)"] = wrapped(abs(x - y), unsigned)
    if bits < 64:
        doubled = NAMES[np.dtype(f"{inputs['x'].dtype.kind}{bits // 4}")]
        call = f"upsample(x, as_{vector(unsigned, lanes)}(y))"
        cases[call] = wrapped(x << bits | y % 2**bits, doubled)
    check_exactly(device, inputs, cases, lanes, "-cl-std=CL3.0", per_kernel=32)
