"""What test_vulkan_device.py does in processes of their own: `scenarios.py NAME`."""

import ctypes
import os
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

STEP = "kernel void k(global uint *x, uint term) { x[get_global_id(0)] += term; }"


class Rig:
    def __init__(self, devices=None):
        self.context = cl.Context(devices or cl.get_platforms()[0].get_devices()[:1])
        self.device = self.context.devices[0]
        self.queue = cl.CommandQueue(self.context, self.device)

    def kernel(self, source):
        return cl.Kernel(cl.Program(self.context, source).build(), "k")

    def buffer(self, array):
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def read(self, buffer, dtype=np.uint32):
        values = np.empty(buffer.size // np.dtype(dtype).itemsize, dtype)
        cl.enqueue_copy(self.queue, values, buffer)
        return values


def go_between():
    return ctypes.CDLL("libvulkan.so.1")


def is_vulkan_loaded():
    return "libvulkan" in Path("/proc/self/maps").read_text()


def asks_for_the_cpu():
    (platform,) = cl.get_platforms()
    Rig(platform.get_devices(cl.device_type.CPU))
    assert not is_vulkan_loaded()
    platform.get_devices()
    assert is_vulkan_loaded()


def fills_twice():
    rig = Rig()
    buffer = rig.buffer(np.zeros(64, np.uint32))
    for value in range(2):
        cl.enqueue_fill_buffer(rig.queue, buffer, np.uint64(value + 1), 0, 256)
    assert (rig.read(buffer, np.uint64) == 2).all()


def fills_at_every_alignment():
    rig = Rig()
    want = np.zeros(20_000, np.uint8)
    buffer = rig.buffer(want)
    cases = [(1, start, size) for start in range(5) for size in (1, 2, 3, 4, 7, 9, 100)]
    cases += [(2, 2, 2), (2, 2, 6), (2, 6, 102), (16, 48, 16_000), (128, 128, 4224)]
    for number, (unit, start, size) in enumerate(cases):
        pattern = np.arange(unit, dtype=np.uint8) + number
        cl.enqueue_fill_buffer(rig.queue, buffer, pattern, start, size)
        want[start : start + size] = np.tile(pattern, size // unit)
        assert (rig.read(buffer, np.uint8) == want).all(), (unit, start, size)


def launches_in_batches():
    rig = Rig()
    kernel, buffer = rig.kernel(STEP), rig.buffer(np.zeros(8, np.uint32))
    kernel.set_args(buffer, np.uint32(1))
    cl.enqueue_nd_range_kernel(rig.queue, kernel, (8,), None).wait()
    # Released all at once, they come faster than any device could run them.
    gate = cl.UserEvent(rig.context)
    cl.enqueue_barrier(rig.queue, [gate])
    for _ in range(1000):
        cl.enqueue_nd_range_kernel(rig.queue, kernel, (8,), None)
    before = go_between().go_between_submissions()
    gate.set_status(cl.command_execution_status.COMPLETE)
    assert (rig.read(buffer) == 1001).all()
    assert go_between().go_between_submissions() - before < 500


def loses_the_device():
    rig = Rig()
    other = cl.CommandQueue(rig.context)
    kernel, buffer = rig.kernel(STEP), rig.buffer(np.zeros(8, np.uint32))
    kernel.set_args(buffer, np.uint32(1))
    cl.enqueue_nd_range_kernel(rig.queue, kernel, (8,), None).wait()
    go_between().go_between_lose()
    for queue in (rig.queue, other):
        events = [cl.enqueue_nd_range_kernel(queue, kernel, (8,), None) for _ in range(3)]
        queue.finish()
        statuses = [event.command_execution_status for event in events]
        assert statuses == [cl.status_code.OUT_OF_RESOURCES] * 3
    with pytest.raises(cl.Error, match="OUT_OF_RESOURCES"):
        rig.read(buffer)


def has_only_what_is_needed():
    rig = Rig()
    for word in ("fp16", "fp64", "int64_base_atomics", "subgroup"):
        assert word not in rig.device.extensions
    assert not rig.device.double_fp_config
    assert not rig.device.work_group_collective_functions_support
    assert not rig.device.single_fp_config & cl.device_fp_config.FMA
    with pytest.raises(cl.Error, match="double"):
        rig.kernel("kernel void k(global double *x) { *x += 1; }")
    # Too many arguments for the push constants, bytes in local memory, and an exact fma.
    kernel = rig.kernel("""kernel void k(global uint *x, long16 a, float f) {
        local uchar bytes[8];
        bytes[get_local_id(0)] = a.sf + get_local_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_local_id(0)] = bytes[7 - get_local_id(0)] + (fma(f, f, -(1 + 0x1p-11f)) != 0);
    }""")
    buffer = rig.buffer(np.zeros(8, np.uint32))
    kernel(rig.queue, (8,), (8,), buffer, np.arange(16).tobytes(), np.float32(1 + 2**-12))
    assert rig.read(buffer).tolist() == list(range(23, 15, -1))


def runs_one_kernel():
    rig = Rig()
    buffer = rig.buffer(np.arange(8, dtype=np.uint32))
    rig.kernel(STEP)(rig.queue, (8,), None, buffer, np.uint32(5))
    assert rig.read(buffer).tolist() == list(range(5, 13))
    return rig, buffer


def forks():
    rig, buffer = runs_one_kernel()
    if (child := os.fork()) == 0:
        try:
            rig.read(buffer)
        except cl.Error as error:
            os._exit(error.code != cl.status_code.OUT_OF_RESOURCES)
        os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert rig.read(buffer)[0] == 5


def shares_memory_with_the_cpu():
    """The CPU has shared virtual memory, and the Vulkan device reaches it through a buffer."""
    rig = Rig(cl.get_platforms()[0].get_devices())
    assert rig.device.svm_capabilities == 0
    shared = cl.fsvm_empty(rig.context, 8, np.uint32)
    shared[:] = 1
    kernel = rig.kernel(STEP)
    with pytest.raises(cl.Error, match="INVALID_OPERATION"):
        kernel(rig.queue, (8,), None, cl.SVM(shared), np.uint32(2))
    buffer = cl.Buffer(rig.context, cl.mem_flags.USE_HOST_PTR, hostbuf=shared)
    kernel(rig.queue, (8,), None, buffer, np.uint32(2)).wait()
    cpu = cl.CommandQueue(rig.context, rig.context.devices[1])
    kernel(cpu, (8,), None, buffer, np.uint32(4)).wait()
    assert (shared == 7).all()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
