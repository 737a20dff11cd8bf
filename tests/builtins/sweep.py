"""Measures the worst error of each maths function, at far greater length than the tests do.

    OCL_ICD_VENDORS=build/libtenon.so python3 tests/builtins/sweep.py [--exhaustive] [NAME ...]

Exits with 1 if a function passes its limit.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from math_functions import FUNCTIONS, HALF_PREFIXED, measure, sample_inputs

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests.conftest import Device

# The reference is the double overload, whose own error the random sweep measures.
EXHAUSTIVE = """
float single(float x) { return %s; }
double wide(double x) { return %s; }

kernel void sweep(global float* worst, global float* where) {
  float largest = 0, at = 0;
  for (uint i = 0; i < 1 << 16; ++i) {
    const float x = as_float(i << 16 | (uint)get_global_id(0));
    const double actual = single(x), exact = wide(x);
    const double binade = as_double(as_long(clamp(fabs(exact), 0x1p-126, 0x1p127)) & 0x7ffL << 52);
    const double difference = clamp(actual, -0x1p128, 0x1p128) - clamp(exact, -0x1p128, 0x1p128);
    const double ulps = fabs(difference) / binade * 0x1p23;
    const float error = isnan(actual) != isnan(exact) ? INFINITY : ulps;
    at = error > largest ? x : at;
    largest = max(largest, error);
  }
  worst[get_global_id(0)] = largest;
  where[get_global_id(0)] = at;
}
"""


def sweep_every_float(device, functions):
    for function in functions:
        if function.variables == "x" and 0.5 < function.limit < 8192:
            source = EXHAUSTIVE % (function.call("float", 1), function.call("double", 1))
            worst, where = np.zeros((2, 1 << 16), np.float32)
            device.run(source, worst.shape, None, worst, where)
            yield function, "float", worst.max(), [where[worst.argmax()]]


def sweep_at_random(device, functions, real, millions):
    worst = {}
    rng = np.random.default_rng(1)
    for _ in range(4 * millions):
        inputs = sample_inputs(rng, real, 250_000)
        for function, _, _, errors in measure(device, functions, real, inputs):
            at = [inputs[name][errors.argmax()] for name in function.variables]
            if function.name not in worst or errors.max() > worst[function.name][0]:
                worst[function.name] = errors.max(), at
    for function in functions:
        yield function, real, *worst[function.name]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="functions (default: all)")
    parser.add_argument("--millions", type=int, default=1, help="random inputs for each")
    parser.add_argument("--types", default="float,double,half")
    parser.add_argument("--exhaustive", action="store_true", help="every float, for one argument")
    arguments = parser.parse_args()

    def chosen(real):
        known = FUNCTIONS + HALF_PREFIXED * (real == "float")
        return [f for f in known if f.name in arguments.names or not arguments.names]

    device = Device()
    np.seterr(all="ignore")
    if arguments.exhaustive:
        sweeps = [sweep_every_float(device, chosen("float"))]
    else:
        reals = arguments.types.split(",")
        sweeps = [sweep_at_random(device, chosen(r), r, arguments.millions) for r in reals]
    failed = False
    for sweep in sweeps:
        for function, real, error, at in sweep:
            limit = function.limit_for(real)
            failed |= error > limit
            print(f"{function.name:15}{real:7}{error:8.2f} of {limit:<5} at {at}", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
