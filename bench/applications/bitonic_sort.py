"""A bitonic sort: piecewise linear indices, conditional swaps and dozens of short launches."""

import numpy as np

from spec import Case, Expect, InOut, Launch, Rng

SIZES = {"small": dict(bits=12), "cpu": dict(bits=17), "gpu": dict(bits=22)}
GROUP = 128
BLOCK_BITS = 8


def make(rng: Rng, bits: int) -> Case:
    keys = InOut(rng.integers(1 << 32, size=1 << bits, dtype=np.uint32))

    def step(kernel: str, *exponents: int) -> Launch:
        args = [keys, *(np.uint32(1 << exponent) for exponent in exponents)]
        return Launch(kernel, (1 << bits - 1,), (GROUP,), args)

    launches = [step("merge_near", 1, BLOCK_BITS)]
    for run in range(BLOCK_BITS + 1, bits + 1):
        launches += [step("merge_far", run, gap) for gap in reversed(range(BLOCK_BITS, run))]
        launches.append(step("merge_near", run, run))
    return Case(launches, [Expect(keys, np.sort(keys.data))])
