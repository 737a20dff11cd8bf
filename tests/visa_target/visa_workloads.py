"""Checks the benchmark's kernels, at their small sizes, with Intel's finaliser and the simulator.

PYTHONPATH=tests python3 tests/visa_target/visa_workloads.py --target skl-bti [NAME..]
"""

import argparse
import os
import runpy
import sys
from pathlib import Path

import numpy as np

from visa_kit import LIBRARY, Target

BENCH = Path(__file__).parents[2] / "bench"
sys.path.insert(0, str(BENCH))


def main():
    from icd import Device
    from outcome import Failure
    from runner import Runner

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--target", default="skl-a64", metavar="ARCH-ADDRESSING[-SIMD]")
    parser.add_argument("--workloads", type=Path, default=BENCH / "workloads")
    args = parser.parse_args()
    target = Target(*args.target.split("-"))
    os.environ.update(target.environment, TENON_CACHE="0")
    runner = Runner(Device(str(LIBRARY), "gpu", ""))
    status = 0
    for name in args.names or sorted(file.stem for file in args.workloads.glob("*.cl")):
        source = (args.workloads / f"{name}.cl").read_text()
        if "double" in source and not target.has_fp64:
            print(f"{name}: needs fp64")
            continue
        script = runpy.run_path(args.workloads / f"{name}.py")
        case = script["make"](np.random.default_rng(1), **script["SIZES"]["small"])
        try:
            target.finalise(source, case.options)
            runner.load(source, case)
            print(f"{name}: right", flush=True)
        except (AssertionError, Failure) as error:
            print(f"{name}: {error}", flush=True)
            status = 1
        runner.unload()
    return status


if __name__ == "__main__":
    sys.exit(main())
