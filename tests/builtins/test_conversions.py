import numpy as np
import pytest

from expressions import (
    INTEGERS,
    REALS,
    TYPES,
    check_exactly,
    has_type,
    integer_edges,
    may_be_flushed,
    padded,
    random_bits,
    random_integers,
    real_edges,
    same,
    vector,
)

Wide = np.longdouble  # Holds every value of every type.
TO_INTEGRAL = {"": np.trunc, "_rtz": np.trunc, "_rte": np.rint, "_rtp": np.ceil, "_rtn": np.floor}


def rounded(values, name, rounding):
    """To a floating-point type."""
    info = np.finfo(REALS[name])
    unit = np.maximum(np.frexp(values)[1] - 1, info.minexp) - info.nmant
    result = np.ldexp(TO_INTEGRAL[rounding or "_rte"](np.ldexp(values, -unit)), unit)
    finite = np.isfinite(values)
    if rounding in ("_rtz", "_rtn"):
        result = np.where(finite, np.minimum(result, Wide(info.max)), result)
    if rounding in ("_rtz", "_rtp"):
        result = np.where(finite, np.maximum(result, Wide(info.min)), result)
    return result.astype(np.float64).astype(REALS[name])


def converted(device, source, name, saturation, rounding):
    values = Wide(source)
    if name in REALS:
        is_tiny = may_be_flushed(device, rounded(values, name, "_rtz"))  # Before rounding.
        return np.ma.masked_where(is_tiny, rounded(values, name, rounding))
    limits = np.iinfo(INTEGERS[name])
    whole = TO_INTEGRAL[rounding](values)
    clamped = np.clip(np.where(np.isnan(whole), 0, whole), Wide(limits.min), Wide(limits.max))
    if saturation:
        return clamped.astype(INTEGERS[name])
    if source.dtype.kind != "f":
        return source.astype(INTEGERS[name])
    return np.ma.masked_where(clamped != whole, clamped.astype(INTEGERS[name]))


def sample(rng, name):
    """Values round the limits of every type, and round the ties of every rounding."""
    dtype = TYPES[name]
    powers = np.ldexp(Wide(1), np.arange(65))
    ties = [powers * (1 + odd * Wide(2) ** -bits) for bits in (11, 24, 53) for odd in (1, 3)]
    marks = np.concatenate([powers, *ties, [Wide(65504), Wide(65520)]])
    marks = np.concatenate([marks + step for step in (-1, -0.5, 0, 0.5, 1)])
    marks = np.concatenate([marks, -marks])
    if name in INTEGERS:
        limits = np.iinfo(dtype)
        marks = np.unique(np.clip(marks, Wide(limits.min), Wide(limits.max)).astype(dtype))
        return padded(np.concatenate([integer_edges(name), marks, random_integers(rng, name, 999)]))
    halves = Wide(random_bits(rng, "half", 500))
    small_ties = np.concatenate(
        [halves + np.spacing(np.float16(halves)) / Wide(2), [2**-25, 2**-150]]
    )
    marks = np.concatenate([marks, small_ties, real_edges("float")]).astype(dtype)
    neighbours = [np.nextafter(marks, dtype(towards)) for towards in (-np.inf, np.inf)]
    others = [random_bits(rng, name, 999), rng.uniform(-300, 300, 999).astype(dtype)]
    return padded(np.concatenate([real_edges(name), marks, *neighbours, *others]))


def conversions_of(device, x, lanes, roundings):
    targets = [name for name in TYPES if has_type(device, name)]
    return {
        f"convert_{vector(name, lanes)}{saturation}{rounding}(x)": converted(
            device, x, name, saturation, rounding
        )
        for name in targets
        for saturation in (["", "_sat"] if name in INTEGERS else [""])
        for rounding in roundings
    }


def test_every_scalar_conversion(device, number, rng):
    x = sample(rng, number)
    check_exactly(device, {"x": x}, conversions_of(device, x, 1, TO_INTEGRAL), per_kernel=50)


@pytest.mark.parametrize(
    ("number", "lanes", "rounding"),
    [("uchar", 4, ""), ("long", 2, "_rtp"), ("float", 4, "_rte"), ("double", 3, "_rtn")],
    indirect=["number"],
)
def test_vector_conversions(device, number, lanes, rounding, rng):
    x = sample(rng, number)
    check_exactly(device, {"x": x}, conversions_of(device, x, lanes, [rounding]), lanes)


def half_places(name, lanes, count):
    """Where the elements of `count` values lie in memory."""
    stride = 4 if lanes == 3 and name.endswith("a_half") else lanes
    return (np.arange(count // lanes)[:, None] * stride + np.arange(lanes)).ravel()


HALF_FORMS = [("_half", 1), ("_half", 3), ("a_half", 3), ("a_half", 8)]


@pytest.mark.parametrize(("form", "lanes"), HALF_FORMS)
def test_vload_half_reads_every_half(device, form, lanes):
    halves = padded(np.arange(2**16, dtype=np.uint16)).view(np.float16)
    places = half_places(form, lanes, len(halves))
    memory = np.zeros(2 * len(halves), np.float16)
    memory[places] = halves
    load = f"{vector('vload' + form, lanes)}(i, memory)"
    store = f"out[i] = {load}" if lanes == 1 else f"vstore{lanes}({load}, i, out)"
    out = np.zeros(len(halves), np.float32)
    source = f"""kernel void k(global const half* memory, global float* out) {{
                   size_t i = get_global_id(0); {store}; }}"""
    device.run(source, (len(halves) // lanes,), None, memory, out)
    assert same(out, halves).all()


@pytest.mark.parametrize(("form", "lanes"), HALF_FORMS[:3])
@pytest.mark.parametrize("real", ["float", "double"], indirect=True)
def test_vstore_half_rounds_as_asked(device, real, form, lanes, rng):
    x = sample(rng, real)
    if real == "double":
        x = np.where(may_be_flushed(device, x), 0, x)
    value = "x[i]" if lanes == 1 else f"vload{lanes}(i, x)"
    stores = "".join(
        f"{vector('vstore' + form, lanes)}{rounding}({value}, i, out + {2 * len(x) * row});"
        for row, rounding in enumerate(TO_INTEGRAL)
    )
    source = f"""kernel void k(global const {real}* x, global half* out) {{
                   size_t i = get_global_id(0); {stores} }}"""
    out = np.full((len(TO_INTEGRAL), 2 * len(x)), 7, np.float16)
    device.run(source, (len(x) // lanes,), None, x, out)
    for actual, rounding in zip(out, TO_INTEGRAL, strict=True):
        expected = np.full_like(actual, 7)
        expected[half_places(form, lanes, len(x))] = rounded(Wide(x), "half", rounding)
        assert same(actual, expected).all(), rounding
