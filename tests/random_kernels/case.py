"""A kernel and its launch, as plain data that a text file can hold."""

import hashlib
import json
from dataclasses import dataclass

PRELUDE = "#pragma OPENCL FP_CONTRACT OFF\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
LAUNCH_MARK = "// launch: "

NO_DENORMALS = "RANDOM_KERNELS_NO_DENORMALS"  # If this variable is set, kernels are given none.

# The read-only buffers that all kernels share, and their sizes.
INPUT_BYTES = {"bytes": 1 << 20, "f4": 1 << 19, "f8": 1 << 20, "table": 1 << 12, "threes": 1 << 12}


@dataclass(frozen=True)
class Case:
    """`launch` has kernel, size, group, offset and arguments. An argument is one of
    ["input", name], ["output", name, dtype, count], ["local", bytes], ["value", dtype, number]
    and ["struct", bytes]. Outputs of one name are one buffer."""

    source: str
    launch: dict

    def __str__(self):
        return f"{LAUNCH_MARK}{json.dumps(self.launch)}\n{PRELUDE}{self.source}"

    @classmethod
    def parse(cls, text):
        launch, _, source = text.partition(LAUNCH_MARK)[2].partition("\n")
        return cls(source.removeprefix(PRELUDE), json.loads(launch))

    @property
    def key(self):
        return hashlib.sha256(str(self).encode()).hexdigest()[:24]
