"""The rows. Each runs a process on a driver, and gives times in seconds or raises a Failure."""

from __future__ import annotations

import json
import re
import signal
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from outcome import Failure

OPENCV_FILTERS = ("gaussian", "sobel", "median", "bilateral", "erode")


@dataclass(frozen=True)
class Driver:
    environment: dict[str, str]
    seconds: float
    timeout: float

    def output_of(self, *command: str) -> str:
        try:
            result = subprocess.run(
                command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=self.timeout,
            )
        except subprocess.TimeoutExpired:
            raise Failure("hang", f"no end in {self.timeout:g} s") from None
        except FileNotFoundError:
            raise Failure("error", f"{command[0]} is not installed") from None
        last_lines = "\n".join((result.stdout + result.stderr).strip().splitlines()[-8:])
        if result.returncode < 0:
            raise Failure("crash", f"{signal.strsignal(-result.returncode)}\n{last_lines}")
        if result.returncode > 0:
            raise Failure("error", last_lines)
        return result.stdout


def library(module: str, job: str, driver: Driver) -> list[float]:
    command = [sys.executable, "-B", "-m", f"programs.{module}", job, str(driver.seconds)]
    reply = json.loads(driver.output_of(*command).splitlines()[-1])
    if reply["complaint"]:
        raise Failure("wrong", reply["complaint"])
    return reply["samples"]


def hashcat(mode: int, hashes: float, driver: Driver) -> list[float]:
    """The time for so many hashes, at the rate of its benchmark, which starts with a self-test."""
    output = driver.output_of("hashcat", "--benchmark", "--machine-readable", "-m", str(mode))
    rate = re.search(rf"^\d+:{mode}:.*:([1-9]\d*)$", output, re.MULTILINE)
    if not rate:
        raise Failure("wrong" if "self-test failed" in output else "error", output)
    return [hashes / int(rate[1])]


def clpeak(test: str, driver: Driver) -> list[float]:
    """The time for 10⁹ operations or bytes, as a geometric mean over the five vector widths."""
    output = driver.output_of("clpeak", f"--{test}")
    rates = re.findall(r"^ +(?:float|double|int)\d* +: ([\d.]+)$", output, re.MULTILINE)
    if len(rates) != 5:
        raise Failure("error", output)
    return [1 / statistics.geometric_mean(map(float, rates))]


ROWS: dict[str, Callable[[Driver], list[float]]] = {
    "clblast_sgemm": partial(library, "clblast", "sgemm"),
    "clblast_sgemv": partial(library, "clblast", "sgemv"),
    "hashcat_md5": partial(hashcat, 0, 1e7),
    "hashcat_sha256": partial(hashcat, 1400, 1e7),
    "hashcat_bcrypt": partial(hashcat, 3200, 100),
    **{f"opencv_{name}": partial(library, "opencv", name) for name in OPENCV_FILTERS},
    "tinygrad_convnet": partial(library, "convnet", "convnet"),
    "clpeak_bandwidth": partial(clpeak, "global-bandwidth"),
    "clpeak_float": partial(clpeak, "compute-sp"),
    "clpeak_double": partial(clpeak, "compute-dp"),
    "clpeak_int": partial(clpeak, "compute-integer"),
}
