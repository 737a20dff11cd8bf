#!/usr/bin/env python3
"""How the time from source to result grows when a kernel repeats a statement ten times as often."""

import os
import subprocess
import tempfile
from pathlib import Path
from time import perf_counter

TENON = Path(__file__).resolve().parent.parent / "build/tenon"
KERNEL = """kernel void k(global float *out, global float *in, int n) {
    local float tile[64];
    int i = get_global_id(0), me = get_local_id(0);
    float x = in[i];
    %s
    out[i] = x;
}"""
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"

# The smaller number of repeats, and the statement, in which @ is the repeat's number.
STATEMENTS = {
    "Maths calls": (8, "x = sin(x + @) + exp(x);"),
    "A loop": (10, "for (int j = 0; j < n; ++j) x = x * in[j] + @;"),
    "Two barriers": (6, f"tile[me] = x; {BARRIER} x += tile[(me + @) & 63]; {BARRIER}"),
    "Arithmetic and a load": (100, "x = x * 0.5f + in[i + @];"),
    "A divergent branch": (20, "if (x > @) x = in[i + @]; else out[i] += x;"),
}


def seconds_for(statement: str, repeats: int) -> float:
    body = "\n".join(statement.replace("@", str(number)) for number in range(repeats))
    times = []
    with tempfile.NamedTemporaryFile("w", suffix=".cl") as source:
        print(KERNEL % body, file=source, flush=True)
        command = [str(TENON), "run", source.name, "-g", "1024", "-l", "64"]
        command += ["out=zeros", "in=zeros:4096", "n=4"]
        for _ in range(3):
            start = perf_counter()
            uncached = os.environ | {"TENON_CACHE": "0"}
            subprocess.run(command, env=uncached, check=True, capture_output=True)
            times.append(perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    for name, (repeats, statement) in STATEMENTS.items():
        few, many = seconds_for(statement, repeats), seconds_for(statement, 10 * repeats)
        print(
            f"{name:22} {repeats:4} repeats {few:6.3f} s, tenfold {many:6.3f} s {many / few:5.1f}"
        )
