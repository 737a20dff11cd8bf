"""The maths functions with their ULP limits and references, and inputs to try them on.

References are computed in long double by the C library, with 11 bits to spare over double.
"""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from expressions import (
    REALS,
    combinations,
    evaluate,
    integer_edges,
    may_be_flushed,
    padded,
    random_bits,
    random_integers,
    real_edges,
    same,
    vector,
)

Wide = np.longdouble
PI = 4 * np.arctan(Wide(1))


class RawLongDouble(ctypes.c_longdouble):
    """ctypes does not round a subclass to a Python float."""


def from_libm(name):
    function = ctypes.CDLL("libm.so.6")[name + "l"]
    function.argtypes, function.restype = [ctypes.c_longdouble], RawLongDouble
    return lambda x: np.frombuffer(b"".join(bytes(function(v)) for v in x.astype(float)), Wide)


def sinpi(x):
    rest = np.abs(x) - np.rint(np.abs(x))
    value = np.sin(PI * rest) * np.where(np.fmod(np.rint(x), 2) == 0, 1, -1)
    return (value + 0) * np.copysign(1, x)


def cospi(x):
    return sinpi(0.5 - np.abs(x - 2 * np.rint(x / 2))) + 0


def powr(x, y):
    undefined = (x < 0) | np.isnan(x) | np.isnan(y) | ((x == 1) & np.isinf(y))
    undefined |= (y == 0) & ((x == 0) | np.isinf(x))
    return np.where(undefined, np.nan, np.abs(x) ** y)


def rootn(x, n):
    root = np.abs(x) ** (1 / n.astype(Wide))
    return np.where(n % 2 == 1, np.copysign(root, x), np.where((n == 0) | (x < 0), np.nan, root))


def remquo(x, y):
    """The remainder, and the signed low seven bits of the quotient."""
    b = np.abs(y)
    a = np.fmod(np.abs(x), 128 * b)
    rest = np.fmod(a, b)
    count = np.nan_to_num(np.rint((a - rest) / b)).astype(int)
    up = (2 * rest > b) | ((2 * rest == b) & (count % 2 == 1))
    sign = np.where(np.signbit(x) != np.signbit(y), -1, 1)
    return np.where(up, rest - b, rest) * np.copysign(1, x), (count + up) % 128 * sign


def by_magnitude(x, y, larger):
    tie = np.fmax(x, y) if larger else np.fmin(x, y)
    first, second = (x, y) if larger else (y, x)
    return np.where(np.abs(x) > np.abs(y), first, np.where(np.abs(x) < np.abs(y), second, tie))


def logb(x):
    exponent = np.where(np.isfinite(x), np.frexp(x)[1] - Wide(1), np.abs(x))
    return np.where(x == 0, -np.inf, exponent)


@dataclass
class Function:
    name: str
    variables: str  # x and y are real, n is an int.
    limit: float  # In ULP; 0.5 means correctly rounded.
    reference: Callable
    half_limit: float = 2
    signed_zero: bool = True
    largest: float = np.inf  # The end of the domain.
    expression: str = ""

    def call(self, real, lanes):
        written = self.expression or f"{self.name}({', '.join(self.variables)})"
        return written.replace("REAL", vector(real, lanes))

    def limit_for(self, real):
        return min(self.limit, self.half_limit) if real == "half" else self.limit


FUNCTIONS = [
    Function("acos", "x", 4, np.arccos),
    Function("acosh", "x", 4, np.arccosh),
    Function("acospi", "x", 5, lambda x: np.arccos(x) / PI),
    Function("asin", "x", 4, np.arcsin),
    Function("asinh", "x", 4, np.arcsinh),
    Function("asinpi", "x", 5, lambda x: np.arcsin(x) / PI),
    Function("atan", "x", 5, np.arctan),
    Function("atan2", "xy", 6, np.arctan2),
    Function("atan2pi", "xy", 6, lambda y, x: np.arctan2(y, x) / PI),
    Function("atanh", "x", 5, np.arctanh),
    Function("atanpi", "x", 5, lambda x: np.arctan(x) / PI),
    Function("cbrt", "x", 2, np.cbrt),
    Function("cos", "x", 4, np.cos),
    Function("cosh", "x", 4, np.cosh),
    Function("cospi", "x", 4, cospi),
    Function("degrees", "x", 2, lambda x: x * 180 / PI),
    Function("erf", "x", 16, from_libm("erf"), 4),
    Function("erfc", "x", 16, from_libm("erfc"), 4),
    Function("exp", "x", 3, np.exp),
    Function("exp10", "x", 3, lambda x: Wide(10) ** x),
    Function("exp2", "x", 3, np.exp2),
    Function("expm1", "x", 3, np.expm1),
    Function("hypot", "xy", 4, np.hypot),
    Function("log", "x", 3, np.log),
    Function("log10", "x", 3, np.log10),
    Function("log1p", "x", 2, np.log1p),
    Function("log2", "x", 3, np.log2),
    Function("pow", "xy", 16, np.power, 4),
    Function("pown", "xn", 16, lambda x, n: x ** n.astype(Wide), 4),
    Function("powr", "xy", 16, powr, 4),
    Function("radians", "x", 2, lambda x: x * PI / 180),
    Function("rootn", "xn", 16, rootn, 4),
    Function("rsqrt", "x", 2, lambda x: 1 / np.sqrt(x), 1),
    Function("sin", "x", 4, np.sin),
    Function("sincos", "x", 4, np.sin, expression="({ REAL c; sincos(x, &c); })"),
    Function("sincos, second", "x", 4, np.cos, expression="({ REAL c; sincos(x, &c); c; })"),
    Function("sinh", "x", 4, np.sinh),
    Function("sinpi", "x", 4, sinpi),
    Function("tan", "x", 5, np.tan),
    Function("tanh", "x", 5, np.tanh),
    Function("tanpi", "x", 6, lambda x: sinpi(x) / cospi(x)),
    Function("tgamma", "x", 16, from_libm("tgamma"), 4),
    Function("ceil", "x", 0, np.ceil),
    Function("copysign", "xy", 0, np.copysign),
    Function("fabs", "x", 0, np.abs),
    Function("fdim", "xy", 0.5, lambda x, y: np.where(x <= y, 0, x - y)),
    Function("floor", "x", 0, np.floor),
    Function("fmax", "xy", 0, np.fmax, signed_zero=False),
    Function("fmin", "xy", 0, np.fmin, signed_zero=False),
    Function("fmod", "xy", 0, np.fmod),
    Function("ldexp", "xn", 0.5, lambda x, n: np.ldexp(x, np.clip(n, -5000, 5000))),
    Function("logb", "x", 0, logb),
    Function("maxmag", "xy", 0, lambda x, y: by_magnitude(x, y, True), signed_zero=False),
    Function("minmag", "xy", 0, lambda x, y: by_magnitude(x, y, False), signed_zero=False),
    Function("remainder", "xy", 0, lambda x, y: remquo(x, y)[0]),
    Function("rint", "x", 0, np.rint),
    Function("round", "x", 0, from_libm("round")),
    Function("sign", "x", 0, lambda x: np.where(x == x, np.copysign(np.sign(x), x), 0)),
    Function("sqrt", "x", 0.5, np.sqrt),
    Function("trunc", "x", 0, np.trunc),
]
BY_NAME = {function.name: function for function in FUNCTIONS}

# For float only.
HALF_PREFIXED = [
    Function(f"half_{name}", BY_NAME[name].variables, 8192, BY_NAME[name].reference, largest=end)
    for names, end in [
        (["exp", "exp2", "exp10", "log", "log2", "log10", "powr", "rsqrt", "sqrt"], np.inf),
        (["sin", "cos", "tan"], 2**16),
    ]
    for name in names
] + [
    Function("half_divide", "xy", 8192, np.divide),
    Function("half_recip", "x", 8192, np.reciprocal),
]


def sample_reals(rng, real, count):
    """A mixture of ranges, in which every function finds its hard places."""
    info = np.finfo(REALS[real])
    share = count // 12

    def signs():
        return rng.choice([-1, 1], share)

    def nudged(values):
        return values * (1 + rng.integers(-3, 4, share) * float(info.eps))

    spans = (1, 4, 12, 0.2 * info.maxexp + 20, 1.1 * info.maxexp + info.nmant)
    parts = [random_bits(rng, real, 2 * share)]
    parts += [rng.uniform(-span, span, share) for span in spans]
    parts += [
        signs() * 2 ** rng.uniform(-30, 30, share),
        signs() * (1 + signs() * 2 ** rng.uniform(-info.nmant, 0, share)),
        signs() * 2 ** rng.uniform(info.minexp - info.nmant, info.minexp + 2, share),
        nudged(np.pi / 2 * np.rint(signs() * 2 ** rng.uniform(0, 21, share))),
        nudged(rng.integers(-400, 400, share) / 2),
    ]
    # Adding zero quietens signalling NaNs, which OpenCL does not have.
    return np.concatenate([part.astype(REALS[real]) + REALS[real](0) for part in parts])


def sample_inputs(rng, real, count):
    """Arrays x, y and n, which start with all combinations of edge cases."""
    info = np.finfo(REALS[real])
    x = sample_reals(rng, real, count)
    y = rng.permutation(sample_reals(rng, real, count))
    n = random_integers(rng, "int", len(x))
    n[::3] = rng.integers(-12, 13, len(n[::3]))

    # Exponents whose powers spread over the whole range: the hardest for pow.
    wanted = rng.uniform(info.minexp - info.nmant, info.maxexp, len(x)) / np.log2(np.abs(x))
    y[::2] = wanted[::2]
    y[::8] = np.rint(y[::8])
    n[::2] = np.clip(np.nan_to_num(wanted[::2]), -(2**31), 2**31 - 1)

    edge_x, edge_y = combinations(real_edges(real), real_edges(real))
    edge_n = np.repeat(
        np.resize(integer_edges("int"), len(real_edges(real))), len(real_edges(real))
    )
    columns = {"x": (edge_x, x), "y": (edge_y, y), "n": (edge_n, n)}
    return {name: padded(np.concatenate(parts)) for name, parts in columns.items()}


def ulp_errors(actual, exact):
    """As the specification measures them. An overflow counts as the next power of two."""
    info = np.finfo(actual.dtype)
    top = np.ldexp(Wide(1), info.maxexp)
    bounded = np.clip(exact, -top, top)
    exponent = np.frexp(np.clip(np.abs(bounded), Wide(info.tiny), Wide(info.max)))[1]
    errors = np.abs(np.clip(actual.astype(Wide), -top, top) - bounded)
    errors = np.ldexp(errors, info.nmant + 1 - exponent).astype(float)
    return np.where(np.isnan(actual) & np.isnan(exact), 0, np.nan_to_num(errors, nan=np.inf))


def measure(device, functions, real, inputs, lanes=1, options=""):
    """Yields each function with its results, the exact values and the errors in ULP.

    The error is infinite where an edge case, which has to be exact, is not.
    """
    calls = {function.call(real, lanes): real for function in functions}
    results = evaluate(device, inputs, calls, lanes, options, per_kernel=8)
    for function in functions:
        actual = results[function.call(real, lanes)]
        arguments = [inputs[name] for name in function.variables]
        exact = function.reference(*(a if a.dtype.kind == "i" else Wide(a) for a in arguments))
        errors = ulp_errors(actual, exact)
        edge = np.isinf(exact) | (exact == 0)
        if function.limit < 8192:
            for argument in arguments:
                edge |= ((argument == 0) | np.isinf(argument)) & (
                    exact.astype(actual.dtype) == exact
                )
        right = same(actual, exact) if function.signed_zero else actual == exact
        errors[edge & ~right] = np.inf
        errors[may_be_flushed(device, exact.astype(actual.dtype), *arguments)] = 0
        errors[np.abs(inputs["x"]) > function.largest] = 0
        yield function, actual, exact, errors
