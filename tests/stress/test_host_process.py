"""What a host, or the system, does to the driver's process and its compilers."""

import contextlib
import os
import random
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest


def test_both_sides_of_a_fork_go_on_while_other_threads_work(stress, scale):
    count = scale(16, 500)
    assert stress.measure("fork", count) == {"forks": count}


def test_exit_with_work_pending(stress, scale):
    for number in range(scale(3, 100)):
        assert stress.run("exit", number * 997 % 50_000) == {"launches in an exit handler": 1}


def test_dlclose_with_work_pending(stress, scale):
    count = scale(10, 250)
    assert stress.measure("dlclose", count) == {"closes": 2 * count}


@pytest.mark.parametrize(("written", "is_kept"), [("now", True), ("2001-01-01", False)])
def test_perfs_map_loses_only_the_lines_of_an_earlier_process(stress, written, is_kept):
    script = 'map=/tmp/perf-$$.map; echo "1 1 other" > $map && touch -d "$0" $map && exec "$@"'
    host = stress.start("programs", 1, before=["sh", "-c", script, written], TENON_PERF="1")
    stress.finish(host)
    map_file = Path(f"/tmp/perf-{host.pid}.map")
    names = [line.split()[2] for line in map_file.read_text().splitlines()]
    map_file.unlink()
    assert "step" in names
    assert ("other" in names) == is_kept


def test_compilers_that_keep_being_killed_fail_single_calls(stress, scale):
    def kill(compiler):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(compiler, signal.SIGKILL)
        os.close(compiler)

    host = stress.start("outlive", scale(2, 50), TENON_LOG="debug")
    delays = random.Random(1)
    for line in host.stderr:
        if started := re.search(r"started .* as process (\d+)", line):
            # A few live long enough for the slowest machine to get a build through.
            delay = delays.choice([0, min(0.02 * delays.paretovariate(1), 3)])
            compiler = os.pidfd_open(int(started[1]))
            threading.Timer(delay, kill, [compiler]).start()
    figures = stress.finish(host)
    print(f"\nkilled compilers: {figures}")
    assert min(figures.values()) > 0


WITH_TENON = """
import numpy as np, pyopencl as cl, pyopencl.array

def use_tenon(factor):
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    assert queue.device.platform.name == "Tenon"
    source = f"kernel void k(global int *x) {{ x[get_global_id(0)] *= {factor}; }}"
    x = cl.array.to_device(queue, np.arange(100, dtype=np.int32))
    cl.Program(queue.context, source).build().k(queue, x.shape, None, x.data)
    assert (x.get() == factor * np.arange(100)).all()

use_other(2), use_tenon(3), use_other(4), use_tenon(5)
assert "LLVM" in open("/proc/self/maps").read()
"""

NUMBA = """
import os, sys
sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)
import numba

def use_other(factor):
    assert numba.njit(lambda x: x * factor)(7) == 7 * factor
"""

# llvmpipe compiles its shaders with LLVM.
MESA = """
import ctypes
mesa = ctypes.CDLL("libOSMesa.so.8", ctypes.RTLD_GLOBAL)
mesa.OSMesaCreateContext.restype = ctypes.c_void_p
mesa.glGetString.restype = ctypes.c_char_p
RGBA, UNSIGNED_BYTE, RENDERER = 0x1908, 0x1401, 0x1F01

def use_other(red):
    context = ctypes.c_void_p(mesa.OSMesaCreateContext(RGBA, None))
    pixels = (ctypes.c_ubyte * 64)()
    assert mesa.OSMesaMakeCurrent(context, pixels, UNSIGNED_BYTE, 4, 4)
    assert b"llvmpipe" in mesa.glGetString(RENDERER)
    mesa.glColor3ub(red, 0, 0)
    mesa.glRecti(-1, -1, 1, 1)
    mesa.glFinish()
    assert pixels[:4] == [red, 0, 0, 255]
    mesa.OSMesaDestroyContext(context)
"""


@pytest.mark.parametrize("other", [NUMBA, MESA], ids=["numba", "mesa"])
def test_a_host_may_use_an_llvm_of_its_own(other):
    env = os.environ | {"TENON_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}
    subprocess.run([sys.executable, "-c", other + WITH_TENON], env=env, check=True, timeout=300)
