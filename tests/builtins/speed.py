"""Prints the nanoseconds per result of the maths functions, on any OpenCL driver's first device.

OCL_ICD_VENDORS=build/libtenon.so python3 tests/builtins/speed.py [NAME ...]
"""

import sys
import time
from pathlib import Path

import numpy as np

from expressions import REALS
from math_functions import FUNCTIONS

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
from tests.conftest import Device

ITEMS, ROUNDS = 1 << 13, 64
NATIVE = ["exp(x)", "log(x)", "sin(x)", "cos(x)", "rsqrt(x)", "powr(x, y)"]

# Each argument depends on the round, so that nothing can be moved out of the loop.
SOURCE = """
kernel void k(global const REAL* in, global REAL* out) {
  const REAL first = in[get_global_id(0)];
  REAL sum = 0, x = first, y = 1 - first;
  for (int round = 0, n = first * 9; round < %d; ++round, x += 1e-3f, y += 1e-3f, n ^= 1)
    sum += %s;
  out[get_global_id(0)] = sum;
}
"""


def nanoseconds(device, real, call):
    kernel = device.kernel(SOURCE % (ROUNDS, call), f"-DREAL={real}")
    values = np.random.default_rng(1).uniform(0.05, 0.9, ITEMS).astype(REALS[real])
    cl = device.cl
    flags = cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(device.context, flags, hostbuf=values) for _ in range(2)]
    times = []
    for _ in range(50):
        start = time.perf_counter()
        device.run(kernel, (ITEMS,), (256,), *buffers)
        times.append(time.perf_counter() - start)
    return min(times) / (ITEMS * ROUNDS) * 1e9


def main():
    device = Device()
    calls = {f.name: f.expression or f"{f.name}({', '.join(f.variables)})" for f in FUNCTIONS}
    calls |= {"native_" + call.split("(")[0]: "native_" + call for call in NATIVE}
    print(f"{'':15}{'float':>8}{'double':>8}")
    for name in sys.argv[1:] or calls:
        reals = ["float"] if name.startswith("native_") else ["float", "double"]
        figures = "".join(f"{nanoseconds(device, real, calls[name]):8.3f}" for real in reals)
        print(f"{name:15}{figures}", flush=True)


if __name__ == "__main__":
    main()
