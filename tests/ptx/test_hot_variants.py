"""When a kernel gets its hot variant, on the stand-in for CUDA, which runs only `step`."""

import os
import re
import subprocess
import sys

import pytest

HOST = """
import sys, time
import numpy as np, pyopencl as cl
items, count = map(int, sys.argv[1:])
context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
step = cl.Program(context, '''kernel void step(global uint *x, uint term) {
    x[get_global_id(0)] = 3 * x[get_global_id(0)] + term; }''').build().step
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * items)
step.set_args(buffer, np.uint32(5))
for _ in range(count):
    cl.enqueue_nd_range_kernel(queue, step, (items,), None).wait()
    time.sleep(0.002)
"""


@pytest.fixture
def variants(build_folder):
    """Yields each variant that is loaded, for as long as the caller asks."""
    stand_in = build_folder / "tests/api/fake_cuda"
    settings = dict(
        LD_LIBRARY_PATH=str(stand_in), TENON_DEVICES="cuda", TENON_LOG="info", TENON_CACHE="0"
    )

    def run(items, count):
        command = [sys.executable, "-c", HOST, str(items), str(count)]
        env = os.environ | settings | {"TENON_SPECIALIZE": "1"}
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as host:
            try:
                for line in host.stderr:
                    yield from re.findall(r"kernel 'step' \((.*)\)", line)
            finally:
                host.kill()

    return run


BASE = "small ids, no alias, plain range, aligned"


def test_a_large_first_launch_is_specialised_at_once(variants):
    assert list(variants(65536, 3)) == [f"{BASE}, range 65536x1x1, term=5"]


def test_repeated_launches_are_specialised_later(variants):
    assert list(variants(8192, 7)) == [BASE]
    loaded = variants(8192, 30_000)
    assert [next(loaded), next(loaded)] == [BASE, f"{BASE}, range 8192x1x1, term=5"]
    loaded.close()
