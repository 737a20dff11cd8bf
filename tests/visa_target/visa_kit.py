"""Compiles for the vISA target, and checks the result with Intel's finaliser and the simulator.

`PYTHONPATH=tests python3 tests/visa_target/visa_kit.py FIRST:END` checks those random kernels.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from random_kernels.case import PRELUDE
from random_kernels.compare import SCALAR, batches, describe_difference
from random_kernels.drivers import Driver
from random_kernels.kernel import Kernel

sys.path.insert(0, str(Path(__file__).parents[1] / "visa_format"))
import visa_oracle

WIDE_OPERATION = re.compile(r"^[^/\n]*>:(?:u?q|df)\b.*", re.MULTILINE)
LIBRARY = visa_oracle.TENON.with_name("libtenon.so")


@dataclass(frozen=True)
class Target:
    arch: str
    addressing: str
    simd: str = ""

    def __str__(self):
        return "-".join(filter(None, (self.arch, self.addressing, self.simd)))

    @property
    def has_fp64(self):
        return self.arch == "skl"

    @property
    def options(self):
        width = ["--simd", self.simd] if self.simd else []
        return ["--arch", self.arch, "--addressing", self.addressing, *width]

    @property
    def environment(self):
        return {
            "TENON_DEVICES": "visa",
            "TENON_VISA_ARCH": self.arch,
            "TENON_VISA_ADDRESSING": self.addressing,
        } | ({"TENON_VISA_SIMD": self.simd} if self.simd else {})

    def compile(self, source, output, options=""):
        """Returns the finished process."""
        file = output.with_suffix(".cl")
        file.write_text(source)
        command = [visa_oracle.TENON, "compile", file, "-o", output, f"--options=-w {options}"]
        return subprocess.run(
            command + self.options,
            capture_output=True,
            text=True,
            env=os.environ | {"TENON_CACHE": "0"},
            timeout=600,
        )

    def finalise(self, source, options=""):
        """Asserts that it compiles, and that GenX_IR accepts it and reads in it what we do."""
        with tempfile.TemporaryDirectory() as folder:
            binary = Path(folder, "k.isa")
            result = self.compile(source, binary, options)
            assert result.returncode == 0, result.stderr
            kernels = visa_oracle.check(binary, self.arch)
        if not self.has_fp64:  # The finaliser would encode these, but the hardware lacks them.
            for kernel in kernels.values():
                assert not WIDE_OPERATION.findall(kernel.assembly)
        return kernels


TARGETS = [Target(arch, kind) for arch in ("skl", "tgllp") for kind in ("a64", "bti")]


class RandomCheck(ExitStack):
    def __init__(self):
        super().__init__()
        self.cpu = self.enter_context(Driver(LIBRARY, SCALAR | {"TENON_DEVICES": "cpu"}))
        self.simulators = {}
        self.counts = {}

    def faults(self, seeds, targets, finalises=True, simulates=True):
        """Yields a line for each thing that is wrong."""
        cases = {seed: Kernel(seed).case() for seed in seeds}
        if simulates:
            wanted = dict(zip(cases, self.cpu.run(list(cases.values())), strict=True))
        for target in targets:
            chosen = {s: c for s, c in cases.items() if target.has_fp64 or "double" not in c.source}
            self.counts[target] = self.counts.get(target, 0) + len(chosen)
            if finalises and chosen:
                yield from self.refusals(chosen, target)
            if simulates:
                yield from self.differences(chosen, target, wanted)

    def refusals(self, cases, target):
        try:
            kernels = target.finalise(PRELUDE + "".join(case.source for case in cases.values()))
            assert len(kernels) == len(cases)
        except AssertionError as error:
            yield f"seeds {min(cases)} to {max(cases)} on {target}: {str(error)[:1500]}"

    def differences(self, cases, target, wanted):
        if target not in self.simulators:
            self.simulators[target] = self.enter_context(Driver(LIBRARY, target.environment))
        for seed, got in zip(cases, self.simulators[target].run(list(cases.values())), strict=True):
            want = wanted[seed]
            if got.failure or want.failure:
                yield f"seed {seed} on {target}: {got.detail or want.detail}"
            elif got.digest != want.digest:
                yield f"seed {seed} on {target}: {describe_difference(got, want)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", metavar="FIRST:END")
    parser.add_argument("--target", action="append", metavar="ARCH-ADDRESSING[-SIMD]")
    parser.add_argument("--only", choices=["finaliser", "simulator"])
    args = parser.parse_args()
    targets = [Target(*name.split("-")) for name in args.target or map(str, TARGETS)]
    faults = 0
    with RandomCheck() as check:
        for seeds in batches(range(*map(int, args.seeds.split(":")))):
            finalises, simulates = args.only != "simulator", args.only != "finaliser"
            for fault in check.faults(seeds, targets, finalises, simulates):
                faults += 1
                print(fault, flush=True)
    print(*(f"{count} kernels on {target}," for target, count in check.counts.items()), end=" ")
    print(f"{faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
