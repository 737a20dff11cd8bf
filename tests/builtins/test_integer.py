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
    random_bits,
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


@pytest.mark.parametrize(("name", "lanes"), [("char", 1), ("ushort", 2), ("int", 3), ("ulong", 1)])
def test_bit_fields(device, name, lanes, rng):
    bits, signed = np.iinfo(INTEGERS[name]).bits, integer_like(name)
    unsigned = integer_like(name, signed=False)
    fields = [(offset, count) for offset in range(bits + 1) for count in range(bits + 1 - offset)]
    offsets, counts = (padded(column.repeat(lanes)) for column in np.uint32(fields).T)
    inputs = {variable: random_bits(rng, name, len(counts)) for variable in "xy"}
    inputs |= {"offset": offsets, "count": counts}
    x, y, offset, count = (array.astype(object) for array in inputs.values())
    field, mask = (x >> offset) % 2**count, 2**count - 1 << offset
    reverse = each(lambda value: int(f"{value % 2**bits:0{bits}b}"[::-1], 2), x)
    place = "offset, count" if lanes == 1 else "offset.x, count.x"
    cases = {
        f"bitfield_extract_unsigned(x, {place})": wrapped(field, unsigned),
        f"bitfield_extract_signed(x, {place})": wrapped(field - (2 * field & 2**count), signed),
        f"bitfield_insert(x, y, {place})": wrapped(x & ~mask | y << offset & mask, name),
        "bit_reverse(x)": wrapped(reverse, name),
    }
    check_exactly(device, inputs, cases, lanes, "-cl-std=CL3.0")


def test_byte_dot_products(device, rng):
    inputs = {variable: random_bits(rng, "uint", 960) for variable in "xy"}
    near_limits = rng.choice([0, 2**31], 960) + rng.integers(-50000, 50000, 960)
    inputs["z"] = near_limits.astype(np.uint32)
    cases = {}
    for signs in ("uu", "ss", "us", "su"):
        names = ["uchar" if sign == "u" else "char" for sign in signs]
        result = "uint" if signs == "uu" else "int"
        x, y = (inputs[v].view(INTEGERS[n]).astype(int) for v, n in zip("xy", names, strict=True))
        dot, limits = (x * y).reshape(-1, 4).sum(axis=1), np.iinfo(INTEGERS[result])
        total = np.clip(dot + inputs["z"].view(INTEGERS[result]), limits.min, limits.max)
        vectors = f"as_{names[0]}4(x), as_{names[1]}4(y)"
        for suffix, operands in [("", vectors), (f"_4x8packed_{signs}_{result}", "x, y")]:
            cases[f"dot{suffix}({operands})"] = wrapped(dot.astype(object), result)
            accumulation = f"dot_acc_sat{suffix}({operands}, as_{result}(z))"
            cases[accumulation] = wrapped(total.astype(object), result)
    check_exactly(device, inputs, cases, options="-cl-std=CL3.0")
