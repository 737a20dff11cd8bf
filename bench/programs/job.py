"""The process that times a library's call: `python3 -m programs.MODULE JOB SECONDS`.

Its last line of output is JSON: the samples in seconds, and what is wrong with the result.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from spec import Array, Expect, InOut, Rng

MIN_RUNS = 3


@dataclass(frozen=True)
class Job:
    run: Callable[[], object]  # Returns when the device has finished.
    read: Callable[[], Array]
    expected: Array
    atol: float


def repeat(job: Job, seconds: float) -> list[float]:
    samples: list[float] = []
    while len(samples) < MIN_RUNS or sum(samples) < seconds:
        start = perf_counter()
        job.run()
        samples.append(perf_counter() - start)
    return samples


def serve(make: Callable[[str, Rng], Job]) -> None:
    name, seconds = sys.argv[1], float(sys.argv[2])
    job = make(name, np.random.default_rng(1))
    expect = Expect(InOut(job.expected), job.expected, atol=job.atol)
    job.run()  # It builds the kernels.
    complaint = expect.complaint(job.read())
    repeat(job, seconds)
    samples = repeat(job, seconds)
    print(json.dumps({"samples": samples, "complaint": complaint or expect.complaint(job.read())}))
