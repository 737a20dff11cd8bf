"""The simulator as an OpenCL device. It is chosen by variables, so each test starts a process."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
device, queue = context.devices[0], cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.zeros(64, np.int32))
program = cl.Program(context, '''
    kernel void k(global int* x, long at) { x[at + get_global_id(0)] += 1; }''').build()

def attempt(size, at, offset=0):
    try:
        program.k(queue, (size,), None, buffer, np.int64(at), global_offset=(offset,)).wait()
    except cl.Error as error:
        return cl.status_code.to_string(error.code)
    return "done"

def total():
    values = np.zeros(64, np.int32)
    cl.enqueue_copy(cl.CommandQueue(context), values, buffer)
    return values.sum()
"""

SKL = {"TENON_VISA_ARCH": "skl", "TENON_VISA_ADDRESSING": "a64"}
TGLLP = {"TENON_VISA_ARCH": "tgllp", "TENON_VISA_ADDRESSING": "bti"}


def python(*arguments, **variables):
    result = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"TENON_DEVICES": "visa"} | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_it_is_listed_only_when_named(tenon):
    assert "vISA" not in tenon("devices", env={"TENON_DEVICES": ""}).stdout
    listed = tenon("devices", env={"TENON_DEVICES": "cpu,visa"} | TGLLP).stdout
    assert "1: vISA simulator (tgllp, bti)" in listed
    mistaken = tenon("devices", env=SKL | {"TENON_DEVICES": "visa", "TENON_VISA_ARCH": "dg2"})
    assert "one of skl, tgllp" in mistaken.stderr
    assert "(skl, a64)" in mistaken.stdout


@pytest.mark.parametrize(("machine", "where"), [(SKL, "an allocation"), (TGLLP, "surface 0")])
def test_a_fault_fails_its_command_and_no_other(machine, where):
    script = (
        "print(attempt(1, 64)); queue = cl.CommandQueue(context); print(attempt(64, 0), total())"
    )
    result = python("-c", PRELUDE + script, **machine)
    assert result.stdout.split() == ["EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST", "done", "64"]
    assert (
        f"kernel 'k': lane 0 reads 4 bytes at offset 256 of {where}, which has 256" in result.stderr
    )


def test_ranges_have_32_bits():
    script = (
        "print(attempt(2**32, 0), attempt(1, 0, 2**32), attempt(8, 1 - 2**32, 2**32 - 1), total())"
    )
    result = python("-c", PRELUDE + script, **SKL)
    assert result.stdout.split() == [
        "INVALID_GLOBAL_WORK_SIZE",
        "INVALID_GLOBAL_OFFSET",
        "done",
        "8",
    ]


def test_a_program_binary_holds_visa_and_opens_on_another_machine(tmp_path):
    binary = tmp_path / "program.bin"
    python("-c", PRELUDE + f"open({str(binary)!r}, 'wb').write(program.binaries[0])", **SKL)
    assert b"CISA" in binary.read_bytes()
    script = (
        f"program = cl.Program(context, [device], [open({str(binary)!r}, 'rb').read()]).build()"
    )
    for machine in (SKL, SKL | {"TENON_VISA_ADDRESSING": "bti"}, {"TENON_DEVICES": "cpu"}):
        result = python("-c", PRELUDE + script + "; print(attempt(40, 3), total())", **machine)
        assert result.stdout.split() == ["done", "40"]


@pytest.mark.parametrize(
    "machine", [SKL, TGLLP | {"TENON_VISA_SIMD": "8"}], ids=["skl-a64", "tgllp-bti-8"]
)
def test_a_sample_of_the_device_tests(repository, machine):
    files = ["cases/test_kernel_cases.py", "api/test_reports.py"]
    files += [f"builtins/test_{name}.py" for name in ("atomics", "groups", "integer", "memory")]
    paths = [repository / "tests" / file for file in files]
    python("-m", "pytest", "-p", "no:cacheprovider", *paths, **machine)
