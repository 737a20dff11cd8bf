"""The rows. Each runs a process on a driver, and gives times in seconds or raises a Failure."""

from __future__ import annotations

import json
import math
import os
import re
import signal
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from outcome import Failure

HASHCAT_OUT_OF_TIME = 4
OPENCV_FILTERS = ("gaussian", "sobel", "median", "bilateral", "erode")


@dataclass(frozen=True)
class Driver:
    environment: dict[str, str]
    seconds: float
    timeout: float

    def output_of(self, *command: str, status: int = 0) -> str:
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
        if result.returncode != status:
            raise Failure("error", last_lines)
        return result.stdout


def library(module: str, job: str, driver: Driver) -> list[float]:
    command = [sys.executable, "-B", "-m", f"programs.{module}", job, str(driver.seconds)]
    reply = json.loads(driver.output_of(*command).splitlines()[-1])
    if reply["complaint"]:
        raise Failure("wrong", reply["complaint"])
    return reply["samples"]


def hashcat(mode: int, target: str, hashes: float, driver: Driver) -> list[float]:
    """The time for so many hashes, in a search that starts with a self-test and finds nothing.

    `hashcat -b` would time a single batch, and with it any code that is generated on first use.
    """
    command = ["hashcat", "-m", str(mode), "-a", "3", "-O", "-w", "3", target, "?b" * 7]
    command += ["--potfile-disable", "--restore-disable", "--logfile-disable", "--hwmon-disable"]
    command += ["--status", "--machine-readable", "--session", f"race{os.getpid()}"]
    for seconds in (driver.seconds, 3 * driver.seconds):  # The first run fills the caches.
        runtime = f"--runtime={math.ceil(seconds)}"
        output = driver.output_of(*command, runtime, status=HASHCAT_OUT_OF_TIME)
        if "self-test failed" in output:
            raise Failure("wrong", "hashcat's self-test failed")
    if not (speeds := re.findall(r"\tSPEED\t([1-9]\d*)\t1000\t", output)):
        raise Failure("error", output)
    return [hashes / int(speeds[-1])]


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
    "hashcat_md5": partial(hashcat, 0, "1a" * 16, 1e7),
    "hashcat_sha256": partial(hashcat, 1400, "1a" * 32, 1e7),
    "hashcat_bcrypt": partial(hashcat, 3200, "$2a$05$" + "e" * 53, 100),
    **{f"opencv_{name}": partial(library, "opencv", name) for name in OPENCV_FILTERS},
    "tinygrad_convnet": partial(library, "convnet", "convnet"),
    "clpeak_bandwidth": partial(clpeak, "global-bandwidth"),
    "clpeak_float": partial(clpeak, "compute-sp"),
    "clpeak_double": partial(clpeak, "compute-dp"),
    "clpeak_int": partial(clpeak, "compute-integer"),
}
