from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from expressions import (
    REALS,
    check_exactly,
    combinations,
    describe,
    evaluate,
    integer_like,
    may_be_flushed,
    padded,
    random_bits,
    real_edges,
    vector,
)
from math_functions import (
    BY_NAME,
    FUNCTIONS,
    HALF_PREFIXED,
    PI,
    Function,
    Wide,
    from_libm,
    logb,
    measure,
    remquo,
    sample_inputs,
    ulp_errors,
)


def check_limits(device, functions, real, inputs, lanes=1, options=""):
    failures = []
    for function, actual, exact, errors in measure(device, functions, real, inputs, lanes, options):
        wrong = errors > function.limit_for(real)
        if wrong.any():
            what = f"{function.name}, up to {errors.max():.2f} ULP"
            failures.append(describe(what, wrong, inputs, actual, exact))
    assert not failures, "\n".join(failures)


def test_ulp_limits_and_edge_cases(device, real, rng):
    # The CPU's root is better than the specification demands.
    is_rough = device.is_gpu and real == "float"
    functions = [replace(f, limit=3) if f.name == "sqrt" and is_rough else f for f in FUNCTIONS]
    check_limits(device, functions, real, sample_inputs(rng, real, 24000))


@pytest.mark.parametrize("real", ["float", "double"], indirect=True)
def test_angles_closest_to_quarter_turns(device, real):
    """Reducing these cancels the most digits. They reach past the end of the quick reduction."""
    turns = np.arange(1, 700_000) * (PI / 2)
    x = turns.astype(REALS[real])
    closest = padded(x[np.argsort(np.abs(np.sin(2 * Wide(x))) / turns)[:4000]])
    check_limits(device, [BY_NAME[name] for name in ("sin", "cos", "tan")], real, {"x": closest})


def test_half_prefixed_functions(device, rng):
    check_limits(device, HALF_PREFIXED, "float", sample_inputs(rng, "float", 12000))


def test_rough_forms_stay_in_range_for_huge_angles(device, rng):
    x = (2 ** rng.uniform(16, 127, 9600)).astype(np.float32)
    bounds = dict.fromkeys(["half_sin(x)", "half_cos(x)", "native_sin(x)", "native_cos(x)"], 1.0001)
    bounds["half_tan(x)"] = np.inf
    for call, results in evaluate(device, {"x": x}, dict.fromkeys(bounds, "float")).items():
        assert (np.abs(results) <= bounds[call]).all(), call


@pytest.mark.parametrize("real", ["half"], indirect=True)
@pytest.mark.parametrize("name", ["fmin", "fmax", "floor", "sqrt"])
def test_half_function_alone_in_a_kernel(device, real, name, rng):
    """Alone, the optimiser narrows it to an operation on halves, which x86 lacks."""
    check_limits(device, [BY_NAME[name]], real, sample_inputs(rng, real, 600))


@pytest.mark.parametrize(
    ("real", "lanes"), [("float", 3), ("double", 2), ("half", 4)], indirect=["real"]
)
def test_vector_overloads(device, real, lanes, rng):
    names = ["exp", "atan2", "ldexp", "sincos", "sincos, second", "fmax", "floor", "rsqrt"]
    functions = [BY_NAME[name] for name in names]
    check_limits(device, functions, real, sample_inputs(rng, real, 600), lanes)


def test_constant_exponents(device, real, rng):
    functions = [
        Function(
            f"{name} {n}", "x", 16, lambda x, n=n: np.power(x, n), 4, expression=f"{name}({y})"
        )
        for n in [*range(-5, 10), 0.5]
        for name, y in [
            ("pow", f"x, (REAL){n}f" if n == 0.5 else f"x, (REAL){n}"),
            ("pown", f"x, {n}"),
        ]
        if name == "pow" or n in (-3, 0, 5)
    ]
    check_limits(device, functions, real, sample_inputs(rng, real, 2400))


@pytest.mark.parametrize("lanes", [1, 3])
def test_second_results_and_exponents(device, real, lanes, rng):
    inputs = sample_inputs(rng, real, 2400)
    x, y = inputs["x"], inputs["y"]
    whole, counter = f"{vector(real, lanes)} out", f"{vector('int', lanes)} out"
    below_one = np.nextafter(x.dtype.type(1), x.dtype.type(0))
    fract = np.where(
        (x == 0) | np.isinf(x), np.copysign(0, x), np.minimum(x - np.floor(x), below_one)
    )
    rest, quotient = remquo(Wide(x), Wide(y))
    ilogb = np.clip(np.nan_to_num(logb(x), nan=2**31), -(2**31), 2**31 - 1)
    pairs = {
        (whole, "fract(x, &out)"): (fract.astype(x.dtype), np.floor(x)),
        (whole, "modf(x, &out)"): np.modf(x),
        (counter, "frexp(x, &out)"): (np.frexp(x)[0], np.frexp(x)[1] * np.isfinite(x)),
        (counter, "remquo(x, y, &out)"): (rest.astype(x.dtype), quotient.astype(np.int32)),
    }
    cases = {"ilogb(x)": ilogb.astype(np.int32)}
    cases["nextafter(x, y)"] = np.where(x == y, y, np.nextafter(x, y))
    for (declaration, call), (first, second) in pairs.items():
        cases[f"({{ {declaration}; {call}; }})"] = first
        cases[f"({{ {declaration}; {call}; out; }})"] = second
    cases[f"nan(as_{vector(integer_like(real, False), lanes)}(x))"] = np.full_like(x, np.nan)
    check_exactly(device, inputs, cases, lanes)


def test_lgamma(device, real, rng):
    """The specification sets no limit, since it has zeros that no method can keep exact."""
    x = sample_inputs(rng, real, 6000)["x"]
    sign = "({ int sign; lgamma_r(x, &sign); sign; })"
    results = evaluate(device, {"x": x}, {"lgamma(x)": real, sign: "int"})
    exact = from_libm("lgamma")(x)
    close = ulp_errors(results["lgamma(x)"], exact) <= 8
    close |= (x < 0) & (np.abs(results["lgamma(x)"] - exact) < 64 * np.finfo(x.dtype).eps)
    close |= may_be_flushed(device, x)
    assert close.all(), describe("lgamma", ~close, {"x": x}, results["lgamma(x)"], exact)
    pole = (x <= 0) & (x == np.rint(x))
    expected = np.where(pole, 0, np.where((x < 0) & (np.floor(x) % 2 == 1), -1, 1))
    wrong = np.isfinite(x) & (results[sign] != expected) & ~may_be_flushed(device, x)
    assert not wrong.any(), describe("sign", wrong, {"x": x}, results[sign], expected)


def exact_fma(a, b, c, dtype):
    if not np.isfinite([a, b, c]).all() or Fraction(a) * Fraction(b) == -Fraction(c):
        return dtype(Wide(a) * b + c)
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    info = np.finfo(dtype)
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    unit = max(exponent, info.minexp) - info.nmant
    magnitude = np.ldexp(Wide(round(abs(exact) / Fraction(2) ** unit)), unit)
    return dtype(magnitude if exact > 0 else -magnitude)


def test_fma_rounds_once(device, real, rng):
    dtype, count = REALS[real], 1500
    info = np.finfo(dtype)
    edges = combinations(*[real_edges(real)[[0, 1, 8, 9, 20, 21, 22, 23, 30, 42, 43, 44]]] * 3)
    a, b, c = (random_bits(rng, real, 3 * count) for _ in range(3))
    # Sums that cancel; then products that are ties, with an addend too small to show but by them.
    c[:count] = -(a * b)[:count] * (1 + rng.integers(-2, 3, count) * info.eps)
    digits = info.nmant // 2 + 1
    for factor in (a, b):
        exponents = rng.integers((info.minexp - info.nmant) // 2 - 2, 4, count) - digits
        factor[-count:] = np.ldexp(rng.integers(2**digits, 2 ** (digits + 1), count) | 1, exponents)
    c[-count:] = rng.integers(-2, 3, count) * info.smallest_subnormal
    a, b, c = (padded(np.concatenate(parts)) for parts in zip(edges, (a, b, c), strict=True))
    rows = zip(a.tolist(), b.tolist(), c.tolist(), strict=True)
    expected = np.array([exact_fma(*row, dtype) for row in rows], dtype)
    check_exactly(device, {"a": a, "b": b, "c": c}, {"fma(a, b, c)": expected})


@pytest.mark.parametrize("real", ["float", "double"], indirect=True)
def test_results_that_programs_count_on(device, real):
    """More than the specification asks: these are often converted to integers or compared."""
    n = padded(np.arange(11)).astype(REALS[real])
    powers_of_ten = (10.0 ** n.astype(float)).astype(n.dtype)
    cases = {
        "exp2(n)": 2**n,
        "pow(2, n)": 2**n,
        "pow(10, n)": powers_of_ten,
        "pow(n, n - n + 3)": n**3,
        "log2(exp2(n))": n,
        "log10(power)": n,
        "cbrt(n * n * n)": n,
        "tgamma(n + 1)": np.cumprod(np.maximum(np.arange(11), 1))[n.astype(int)].astype(n.dtype),
        "cospi(n)": (-1) ** n,
    }
    check_exactly(device, {"n": n, "power": powers_of_ten}, cases)


def test_sine_and_cosine_stay_within_one(device, real, rng):
    x = padded(rng.integers(-9, 9, 20000) * np.pi / 2 + rng.normal(0, 3e-4, 20000) ** 2 * 1e3)
    results = evaluate(device, {"x": x.astype(REALS[real])}, {"sin(x)": real, "cos(x)": real})
    assert max(np.abs(result).max() for result in results.values()) == 1


@pytest.mark.cpu
def test_native_exponentials_at_the_ends(device):
    x = np.float32([-np.inf, -1e30, -126.01, -126, 0, 127, 128, 1e30, np.inf, np.nan])
    expected = np.float32([0, 0, 0, 2.0**-126, 1, 2.0**127, np.inf, np.inf, np.inf, np.nan])
    far = np.ma.array(expected, mask=np.isin(x, np.float32([-126, 127])))
    check_exactly(device, {"x": x}, {"native_exp2(x)": expected, "native_exp(x)": far})


@pytest.mark.parametrize("prefix", ["native_", ""])
def test_native_and_relaxed_forms(device, prefix, rng):
    """Tenon holds both to what the specification allows relaxed maths, or better."""
    angle, x = rng.uniform(-np.pi, np.pi, 9600), rng.uniform(-30, 30, 9600)
    a, t, x, p = (v.astype(np.float32) for v in (angle, angle / 2.1, x, 2 ** (x / 8)))
    inputs = {"a": a, "t": t, "x": x, "p": p}
    a, t, x, p = (Wide(v) for v in (a, t, x, p))
    absolute = {"sin(a)": (np.sin(a), 2**-21), "cos(a)": (np.cos(a), 2**-21)}
    absolute |= {f"{f}(p)": (BY_NAME[f].reference(p), 2**-20) for f in ("log", "log2", "log10")}
    relative = {
        f"{f}(x)": (BY_NAME[f].reference(x), 3 + np.floor(2 * abs(x))) for f in ("exp", "exp2")
    }
    relative["exp10(x)"] = (10**x, 4 + 4 * abs(x))
    relative |= {"tan(t)": (np.tan(t), 64), "powr(p, x)": (p**x, 512)}
    relative |= {"sqrt(p)": (np.sqrt(p), 3), "rsqrt(p)": (1 / np.sqrt(p), 4)}
    if device.is_gpu:  # Its quotient of a sine and a cosine has their absolute errors.
        absolute["tan(t)"] = (relative.pop("tan(t)")[0], 2**-20 / np.cos(t) ** 2)
    if prefix:
        relative |= {"recip(p)": (1 / p, 3), "divide(x, p)": (x / p, 3)}
    else:
        relative["pow(-p, rint(x))"] = ((-p) ** np.rint(x), 512)
    calls = {prefix + call: "float" for call in absolute | relative}
    results = evaluate(device, inputs, calls, options="" if prefix else "-cl-fast-relaxed-math")
    for call, (exact, limit) in absolute.items():
        assert (np.abs(results[prefix + call] - exact) <= limit).all(), call
    for call, (exact, limit) in relative.items():
        assert (ulp_errors(results[prefix + call], exact) <= limit).all(), call
