"""The variables that change how much memory a device reports."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import pyopencl as cl
device = cl.get_platforms()[0].get_devices()[0]
print(device.global_mem_size, device.max_mem_alloc_size, device.local_mem_size)
"""


def report(**settings):
    command = [sys.executable, "-c", SCRIPT]
    result = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, check=True
    )
    return *map(int, result.stdout.split()), result.stderr


def test_global_memory_can_be_capped():
    total, allocation, _, told = report(TENON_MEMORY="96M")
    assert (total, allocation, told) == (96 << 20, 48 << 20, "")


def test_a_cap_adds_no_memory():
    assert report(TENON_MEMORY="100000G") == report()


@pytest.mark.cpu
def test_local_memory_can_be_chosen():
    assert report(TENON_CPU_LOCAL_MEMORY="4M")[2] == 4 << 20


def test_less_than_opencl_demands_is_ignored():
    *sizes, told = report(TENON_MEMORY="1M", TENON_CPU_LOCAL_MEMORY="1K")
    assert sizes == list(report()[:3])
    assert "ignoring TENON_MEMORY=1M" in told
    assert "ignoring TENON_CPU_LOCAL_MEMORY=1K" in told
