"""Fits the library's approximations: `python3 fit_polynomials.py > polynomials.h` (needs mpmath).

Each minimises the largest weighted error, by least squares that are reweighted by their own errors
(Lawson's method). The weight makes that the relative error of the function that uses the fit.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import mpmath as mp  # type: ignore[import-untyped]
from mpmath import exp, log, pi, sin, sqrt

mp.mp.dps = 70
Function = Callable[[mp.mpf], mp.mpf]


@dataclass
class Fit:
    name: str
    meaning: str
    exact: Function
    weight: Function
    interval: tuple[float, float]
    terms: dict[str, int]
    # For a quotient: the terms of the denominator after its leading 1.
    denominator_terms: int = 0
    is_divided: bool = True  # Otherwise the denominator is a function of its own.


def odd(name: str, function: str, exact: Function, limit: float, terms: dict[str, int]) -> Fit:
    return Fit(
        name,
        f"{function}(x) = x + x^3 p(x^2)",
        lambda z: (exact(sqrt(z)) / sqrt(z) - 1) / z,
        lambda z: z * sqrt(z) / exact(sqrt(z)),
        (0, limit**2),
        terms,
    )


def odd_product(name: str, call: str, exact: Function, limit: float, terms: dict[str, int]) -> Fit:
    return Fit(
        name,
        f"{call} = x p(x^2)",
        lambda z: exact(sqrt(z)) / sqrt(z),
        lambda z: sqrt(z) / exact(sqrt(z)),
        (0, limit**2),
        terms,
    )


def scaled_erfc(limit: float, real: str, terms: int) -> Fit:
    return Fit(
        "erfc",
        "erfc(x) = e^(-x^2) p(x)",
        lambda x: mp.erfc(x) * exp(x * x),
        lambda x: 1 / (mp.erfc(x) * exp(x * x)),
        (0, limit),
        {real: terms},
        denominator_terms=terms,
    )


def power(name: str, base: str, log_base: mp.mpf, terms: dict[str, int]) -> Fit:
    limit = float(0.3467 / log_base)
    return Fit(
        name,
        f"{base}^x = 1 + x p(x)",
        lambda x: mp.expm1(x * log_base) / x,
        lambda x: x / exp(x * log_base),
        (-limit, limit),
        terms,
    )


def atanh_series(name: str, skipped: int, terms: dict[str, int]) -> Fit:
    first = 2 * skipped + 1
    start = "2 x" if skipped == 1 else "2 x + 2/3 x^3"
    return Fit(
        name,
        f"2 atanh(x) = {start} + x^{first} p(x^2)",
        lambda z: 2 * mp.hyp2f1(1, first / 2, first / 2 + 1, z) / first,
        lambda z: z**skipped / 2,
        (0, 0.1716**2),
        terms,
    )


def tangent(real: str, limit: float, terms: int, denominator_terms: int) -> Fit:
    fit = odd("tan", "tan", mp.tan, limit, {real: terms})
    meaning = "tan(x) = x + x^3 p(x^2) / q(x^2)"
    return replace(fit, meaning=meaning, denominator_terms=denominator_terms, is_divided=False)


NEAR_ONE = (0.5**0.5 - 1, 2**0.5 - 1)

FITS = [
    power("exp", "e", 1, {"float": 5, "double": 11}),
    power("exp2", "2", log(2), {"float": 5, "double": 11}),
    # Its results share one exponent, so the absolute error counts.
    Fit(
        "native_exp2",
        "2^x = 1 + x p(x)",
        lambda x: mp.expm1(x * log(2)) / x,
        lambda x: x,
        (0, 1),
        {"float": 5},
    ),
    Fit(
        "expm1",
        "e^x - 1 = x + x^2 p(x)",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        (-0.3467, 0.3467),
        {"float": 5, "double": 10},
    ),
    Fit(
        "log1p",
        "log(1 + x) = x + x^2 p(x)",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
        NEAR_ONE,
        {"float": 8},
    ),
    Fit(
        "native_log2",
        "log2(1 + x) = x p(x)",
        lambda x: mp.log1p(x) / log(2) / x,
        lambda x: x * log(2) / mp.log1p(x),
        NEAR_ONE,
        {"float": 7},
    ),
    atanh_series("atanh", 1, {"float": 3, "double": 7}),
    atanh_series("atanh_rest", 2, {"double": 7}),
    odd("sin", "sin", sin, 0.81, {"float": 3, "double": 6}),
    # With this end of the interval the float result at pi/2 rounds to 1, as cos(0) must.
    odd("wide_sin", "sin", sin, 1.63, {"float": 4, "double": 8}),
    Fit(
        "cos",
        "cos(x) = 1 + x^2 p(x^2)",
        lambda z: (mp.cos(sqrt(z)) - 1) / z,
        lambda z: z / mp.cos(sqrt(z)),
        (0, 0.81**2),
        {"float": 4, "double": 7},
    ),
    # A large float is not reduced quite as far as pi/4.
    tangent("float", 0.9, 2, 2),
    tangent("double", 0.786, 3, 3),
    odd_product("sinpi", "sin(pi x)", mp.sinpi, 0.5, {"float": 5}),
    odd("asin", "asin", mp.asin, 0.5, {"float": 5, "double": 12}),
    odd("atan", "atan", mp.atan, 1, {"float": 8, "double": 19}),
    replace(odd_product("erf", "erf(x)", mp.erf, 3.875, {"float": 6}), denominator_terms=5),
    odd_product("small_erf", "erf(x)", mp.erf, 1, {"double": 12}),
    scaled_erfc(10.2, "float", 5),
    scaled_erfc(27.5, "double", 11),
    Fit(
        "gamma",
        "1 / gamma(1 + x) = 1 + x p(x)",
        lambda x: (mp.rgamma(1 + x) - 1) / x,
        lambda x: x * mp.gamma(1 + x),
        (-0.5, 0.5),
        {"float": 8, "double": 15},
    ),
]


def solve(fit: Fit, terms: int) -> tuple[list[mp.mpf], list[mp.mpf], mp.mpf]:
    """The coefficients of numerator and denominator, lowest first, and the largest error."""
    low, high = fit.interval
    count = 120
    nodes = [low + (high - low) * sin(pi * (i + 0.5) / (2 * count)) ** 2 for i in range(count)]
    exact = [fit.exact(x) for x in nodes]
    weights = [fit.weight(x) for x in nodes]
    rows = [
        [x**j for j in range(terms)] + [-y * x ** (j + 1) for j in range(fit.denominator_terms)]
        for x, y in zip(nodes, exact, strict=True)
    ]
    emphasis = [mp.mpf(1)] * count
    denominators = [mp.mpf(1)] * count
    for step in range(40):
        scales = [sqrt(emphasis[i]) * weights[i] / denominators[i] for i in range(count)]
        system = mp.matrix([[scales[i] * entry for entry in rows[i]] for i in range(count)])
        wanted = mp.matrix([scales[i] * exact[i] for i in range(count)])
        solution = list(mp.lu_solve(system, wanted))
        numerator, denominator = solution[:terms], [mp.mpf(1)] + solution[terms:]
        denominators = [mp.polyval(denominator[::-1], x) for x in nodes]
        errors = [
            abs(weights[i] * (mp.polyval(numerator[::-1], nodes[i]) / denominators[i] - exact[i]))
            for i in range(count)
        ]
        if step >= 3:  # A denominator has to settle first.
            emphasis = [emphasis[i] * errors[i] / max(errors) for i in range(count)]
            emphasis = [value / max(emphasis) for value in emphasis]
    return numerator, denominator, max(errors)


def horner(coefficients: list[mp.mpf], real: str) -> str:
    form = "{:.8e}f" if real == "float" else "{:.16e}"
    return "POLYNOMIAL(x, " + ", ".join(form.format(float(c)) for c in coefficients) + ")"


def main() -> None:
    print('// Written by fit_polynomials.py.\n#pragma once\n\n#include "library.h"')
    for fit in FITS:
        for real, terms in fit.terms.items():
            numerator, denominator, error = solve(fit, terms)
            value = horner(numerator, real)
            if fit.denominator_terms and fit.is_divided:
                value += " / " + horner(denominator, real)
            print(f"\n// {fit.meaning}, to {float(error):.1e}")
            print(f"HELPER {real} {fit.name}_fit({real} x) {{ return {value}; }}")
            if not fit.is_divided:
                value = horner(denominator, real)
                print(f"HELPER {real} {fit.name}_divisor_fit({real} x) {{ return {value}; }}")


if __name__ == "__main__":
    main()
