"""Runs kernels vectorised, at width 1 and on peers, and shrinks those that disagree."""

import itertools
import re
from dataclasses import dataclass

import numpy as np

from .drivers import Driver
from .kernel import Kernel
from .tree import shrink

BATCH = 20  # Kernels in one program. A seed's batch decides its settings.

# The three lengths have no common factor, so 30 batches meet every combination.
ROTATION = {
    "TENON_CPU": (None, "nehalem"),
    "TENON_WIDTH": (None, "8", "16", "32", "64"),
    "TENON_SPECIALIZE": (None, "generic", "eager"),
}
SCALAR = {"TENON_WIDTH": "1", "TENON_SPECIALIZE": "generic"}


def settings_for(seed):
    choices = {name: values[seed // BATCH % len(values)] for name, values in ROTATION.items()}
    return {name: value for name, value in choices.items() if value}


def batches(seeds):
    return [list(batch) for _, batch in itertools.groupby(seeds, lambda seed: seed // BATCH)]


@dataclass
class Failure:
    stage: str  # Where it showed: "scalar", "vector" or "peer".
    kind: str  # "wrong", or how the driver failed.
    detail: str

    @property
    def signature(self):
        """The same for failures that seem to have one cause."""
        if self.kind == "wrong":
            return self.stage, self.kind
        lines = [line for line in self.detail.splitlines() if line.strip()]
        causes = [line for line in lines if re.search(r"error:|Assertion|signal", line)]
        cause = [*causes, *lines, "no message"][0]
        return self.stage, self.kind, re.sub(r"%[\w.]+|\d+", "_", cause)[:120]

    def __str__(self):
        return f"{self.stage} {self.kind}: {self.detail.strip()}"


def describe_difference(got, want):
    lines = []
    for name, values in got.outputs.items():
        bits = f"u{values.itemsize}"
        places = np.flatnonzero(values.view(bits) != want.outputs[name].view(bits))
        if places.size:
            examples = (f"[{k}] is {values[k]}, not {want.outputs[name][k]}" for k in places[:4])
            lines.append(f"{places.size} elements of {name} differ: {'; '.join(examples)}")
            lines.append(f"  at {' '.join(map(str, places[:40]))}")
    return "\n".join(lines)


def judge(scalar, vector):
    if scalar.failure:
        return Failure("scalar", scalar.failure, scalar.detail)
    if vector.failure:
        return Failure("vector", vector.failure, vector.detail)
    if vector.digest != scalar.digest:
        return Failure("vector", "wrong", describe_difference(vector, scalar))
    return None


class Jury:
    """Peers have faults too, so a later one is asked only where the earlier ones disagree."""

    def __init__(self, library, peers):
        self.library, self.peers = library, peers
        self.scalar = Driver(library, SCALAR)
        self.confirmed = 0  # Kernels on which a peer agreed.
        self.vectorised = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for driver in (self.scalar, *self.peers):
            driver.stop()

    def check(self, cases, settings):
        """A Failure, or None, for each case."""
        scalars = self.scalar.run(cases)
        with Driver(self.library, settings) as vector:
            verdicts = list(map(judge, scalars, vector.run(cases)))
        self.vectorised += len(vector.vectorised)
        doubted = [index for index, verdict in enumerate(verdicts) if not verdict]
        for peer in self.peers:
            digests = peer.digests([cases[index] for index in doubted])
            for index, digest in zip(list(doubted), digests, strict=True):
                if digest == scalars[index].digest:
                    verdicts[index] = None
                    doubted.remove(index)
                    self.confirmed += 1
                elif digest and not verdicts[index]:
                    verdicts[index] = self.ask(peer, cases[index], scalars[index])
        return verdicts

    @staticmethod
    def ask(peer, case, scalar):
        (theirs,) = peer.run([case])
        if scalar.failure or theirs.failure or theirs.digest == scalar.digest:
            return None
        return Failure("peer", "wrong", f"against {peer}, {describe_difference(scalar, theirs)}")

    def shrink(self, seed, settings, failure):
        """The smallest case found that fails in the same way, and its failure."""
        kernel, last = Kernel(seed), failure
        vector = Driver(self.library, settings)

        def verdict(case):
            if failure.stage == "vector" and failure.kind != "wrong":
                (result,) = vector.run([case])
                return result.failure and Failure("vector", result.failure, result.detail)
            (scalar,) = self.scalar.run([case])
            if failure.stage == "peer":
                peer = next(each for each in self.peers if str(each) in failure.detail)
                return self.ask(peer, case, scalar)
            return judge(scalar, vector.run([case])[0] if failure.stage == "vector" else scalar)

        tried = {kernel.case().key: True}

        def still_fails():
            nonlocal last
            case = kernel.case()
            if case.key not in tried:
                found = verdict(case)
                tried[case.key] = bool(found) and found.signature == failure.signature
                last = found if tried[case.key] else last
            return tried[case.key]

        with vector:
            shrink(kernel.roots(), still_fails)
        return kernel.case(), last


def report(case, settings, failure):
    """A file that says what went wrong, and that the `replay` command runs again."""
    variables = " ".join(f"{name}={value}" for name, value in settings.items())
    lines = [f"settings: {variables}", *str(failure).splitlines()]
    return "".join(f"// {line}\n" for line in lines) + str(case)
