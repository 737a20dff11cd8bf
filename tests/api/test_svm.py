"""Checked mode with shared virtual memory."""

import os
import subprocess
import sys

import pytest

HOST = """
import ctypes

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, '''
    kernel void k(global long *x, int at) { x[at] = 1; }
    kernel void follow(global int *global *link) { **link = 1; }''').build("-cl-std=CL3.0")
kernels = {k.function_name: k for k in program.all_kernels()}
flags = cl.svm_mem_flags.READ_WRITE
shared, leaf = (cl.svm_empty(context, flags, 8, np.int64) for _ in range(2))
own = np.zeros(8, np.int64)


def ends(name, *arguments):
    kernels[name].set_args(*arguments)
    try:
        cl.enqueue_nd_range_kernel(queue, kernels[name], (1,), None).wait()
    except cl.RuntimeError:
        return "fails"
    return "runs"


def set_info(name, value, size):
    library = ctypes.CDLL("libOpenCL.so.1")
    handle = ctypes.c_void_p(kernels["follow"].int_ptr)
    data = ctypes.c_uint64(value)
    assert library.clSetKernelExecInfo(handle, name, ctypes.c_size_t(size), ctypes.byref(data)) == 0


print(*(ends("k", cl.SVM(shared[4:]), np.int32(at)) for at in (-5, -4, 3, 4)))
print(ends("k", cl.SVM(own[4:]), np.int32(-4)), own[0])
shared[0] = leaf.ctypes.data
print(ends("follow", cl.SVM(shared)))
set_info(0x11B7, 0, 4)  # CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
print(ends("follow", cl.SVM(shared)))
set_info(0x11B6, leaf.ctypes.data, 8)  # CL_KERNEL_EXEC_INFO_SVM_PTRS
print(ends("follow", cl.SVM(shared)))
"""


@pytest.mark.cpu
def test_checks_know_where_shared_memory_ends():
    result = subprocess.run(
        [sys.executable, "-c", HOST],
        env=os.environ | {"TENON_CHECK": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    expected = ["fails runs runs fails", "runs 1", "runs", "fails", "runs"]
    assert result.stdout.splitlines() == expected, result.stderr
    assert "offset -8 of global argument 'x', which has 64 bytes" in result.stderr
