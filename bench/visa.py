#!/usr/bin/env python3
"""Compares the vISA target with Intel's compiler: finalised instructions, and compile time.

SAMPLES holds kernels `K.cl`, and Intel's vISA for them as `skl-a64/K.isa` and `tgllp-bti/K.isa`.
It needs GenX_IR and iga64 (libigc-tools), and for the times ocloc (intel-opencl-icd).
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

ROOT = Path(__file__).resolve().parent.parent
IGA_PLATFORMS = {"skl": "9", "tgllp": "12p1"}
# Those that code for a real GPU needs (docs/visa-format.md).
FINALISER_OPTIONS = {
    "skl": ["-nodpsendreorder"],
    "tgllp": ["-nodpsendreorder", "-noMaskWA", "-noScalarJmp"],
}


@dataclass(frozen=True)
class Sample:
    source: Path
    intels: Path
    arch: str
    addressing: str

    def __str__(self) -> str:
        return f"{self.source.stem} {self.arch} {self.addressing}"

    def tenon_command(self, tenon: Path, output: str) -> list[str | Path]:
        target = ["--arch", self.arch, "--addressing", self.addressing, "--simd", "16"]
        return [tenon, "compile", self.source, "-o", output, *target]

    def ocloc_command(self) -> list[str | Path]:
        a64 = ["-options", "-cl-intel-greater-than-4GB-buffer-required"]
        command = ["ocloc", "compile", "-q", "-device", self.arch, "--format", "zebin"]
        return [*command, "-file", self.source, *(a64 if self.addressing == "a64" else [])]


def samples_in(folder: Path) -> Iterator[Sample]:
    for intels in sorted(folder.resolve().glob("*-*/*.isa")):
        arch, addressing = intels.parent.name.split("-")
        yield Sample(intels.parents[1] / f"{intels.stem}.cl", intels, arch, addressing)


def run(command: Sequence[str | Path], folder: str) -> str:
    """Neither compiler may use a cache, and both make SIMD16."""
    settings = {"TENON_CACHE": "0", "NEO_CACHE_PERSISTENT": "0", "IGC_ForceOCLSIMDWidth": "16"}
    return subprocess.check_output(command, cwd=folder, env=os.environ | settings, text=True)


def finalised_instructions(binary: Path, arch: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(binary, Path(folder, "input.isa"))
        command = ["GenX_IR", "input.isa", "-platform", arch.upper(), "-binary"]
        run(command + FINALISER_OPTIONS[arch], folder)
        (code,) = Path(folder).glob("*.dat")
        lines = run(["iga64", "-d", f"-p={IGA_PLATFORMS[arch]}", code], folder).splitlines()
    return sum(1 for line in lines if line.strip() and not line.rstrip().endswith(":"))


def instruction_counts(tenon: Path, samples: Path) -> dict[str, tuple[float, float]]:
    """Ours and Intel's for each sample, both from the same finaliser with the same options."""
    counts: dict[str, tuple[float, float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        for sample in samples_in(samples):
            run(sample.tenon_command(tenon, "ours.isa"), folder)
            counts[str(sample)] = (
                finalised_instructions(Path(folder, "ours.isa"), sample.arch),
                finalised_instructions(sample.intels, sample.arch),
            )
    return counts


def compile_times(tenon: Path, samples: Path, rounds: int) -> dict[str, tuple[float, float]]:
    """The best milliseconds from source to a program binary, each in a new process."""
    times = {}
    with tempfile.TemporaryDirectory() as folder:

        def timed(command: Sequence[str | Path]) -> float:
            start = perf_counter()
            run(command, folder)
            return (perf_counter() - start) * 1000

        for sample in samples_in(samples):
            commands = sample.tenon_command(tenon, "ours.zebin"), sample.ocloc_command()
            ours, theirs = zip(*(map(timed, commands) for _ in range(rounds)), strict=True)
            times[str(sample)] = min(ours), min(theirs)
    return times


def print_table(title: str, rows: Mapping[str, tuple[float, float]]) -> None:
    print(f"{title:24}{'Tenon':>8}{'Intel':>8}{'ratio':>8}")
    for name, (ours, theirs) in rows.items():
        print(f"{name:24}{ours:8.0f}{theirs:8.0f}{ours / theirs:8.2f}")
    mean = geometric_mean(ours / theirs for ours, theirs in rows.values())
    print(
        f"Geometric mean: Tenon takes {mean:.3f} of Intel's, and Intel {1 / mean:.2f} of Tenon's.\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, metavar="SAMPLES")
    parser.add_argument("--tenon", type=Path, default=ROOT / "build/tenon")
    parser.add_argument("--rounds", type=int, default=5, help="of timing; 0 for none")
    args = parser.parse_args()
    if not any(samples_in(args.samples)):
        parser.error(f"{args.samples} has no samples")
    print_table("Instructions", instruction_counts(args.tenon.resolve(), args.samples))
    if args.rounds > 0:
        print_table("Milliseconds", compile_times(args.tenon.resolve(), args.samples, args.rounds))


if __name__ == "__main__":
    main()
