"""The wheel's Python module, on the build folder's products."""

import importlib

import numpy as np
import pytest

SHAPE = """kernel void k(global const char *in, global ulong *out) {
    out[0] = tenon_dim_x(in); out[1] = tenon_dim_y(in); out[2] = tenon_dim_z(in);
}"""
RECORDS = """
typedef struct { char tag; double weight; } Inner;
struct Outer { short id; Inner pair[COUNT]; float3 at; union { int i; float f; }; };
kernel void k(global struct Outer *all) {
    all[1].id = 7; all[1].pair[1].weight = 0.5; all[1].at = (float3)(1, 2, 3); all[1].f = 1;
}"""


@pytest.fixture
def module(monkeypatch, repository, build_folder):
    monkeypatch.syspath_prepend(repository / "python")
    module = importlib.import_module("tenon_opencl")
    monkeypatch.setattr(module, "COMMAND", build_folder / "tenon")
    return module


@pytest.fixture
def to_device(device):
    import pyopencl.array

    return lambda array: pyopencl.array.to_device(device.queue, array)


def test_platform(module):
    assert module.platform().name == "Tenon"


def test_dtype_is_what_the_kernel_writes(module, device):
    source = RECORDS.replace("double", "float")
    records = np.zeros(2, module.dtype(source, "Outer", ["-D", "COUNT=2"]))
    device.run(device.kernel(source, "-DCOUNT=2"), (1,), None, records)
    last = records[1]
    assert (last["id"], last["pair"][1]["weight"], last["i"]) == (7, 0.5, 0x3F800000)
    assert last["at"].tolist() == [1, 2, 3]


def test_dtype_of_a_file_and_under_other_rules(module, tmp_path):
    path = tmp_path / "my types.h"
    path.write_bytes(b"\xef\xbb\xbf// caf\xe9\r\n" + RECORDS.encode())
    assert module.dtype(path, "Inner", "-DCOUNT=1").itemsize == 16
    assert module.dtype(path, "Inner", "-DCOUNT=1", rules="packed").itemsize == 9


def test_dtype_says_what_is_wrong(module):
    with pytest.raises(module.Error, match="defines no type 'Absent'"):
        module.dtype(RECORDS, "Absent", "-DCOUNT=1")
    with pytest.raises(module.Error, match=r"<source>:3:.*COUNT"):
        module.dtype(RECORDS, "Inner")


def test_shapes(module, device, to_device):
    kernel = device.kernel(SHAPE)

    def seen(buffer):
        out = np.zeros(3, np.uint64)
        device.run(kernel, (1,), None, buffer, out)
        return out.tolist()

    array = to_device(np.zeros((2, 3, 4, 5), np.int16))
    module.set_shape(array)
    assert seen(array.data) == [5, 4, 6]
    module.set_shape(array.data, (10, 6), np.float32)
    assert seen(array.data) == [6, 10, 1]
    module.set_shape(array.data, dtype=np.int64)
    assert seen(array.data) == [30, 1, 1]
    module.set_shape(array.data)
    assert seen(array.data) == [240, 1, 1]
    columns = to_device(np.zeros((2, 7), order="F"))
    module.set_shape(columns)
    assert seen(columns.data) == [2, 7, 1]

    with pytest.raises(module.Error, match="more than the buffer's 240 bytes"):
        module.set_shape(array.data, 61, np.float32)
    with pytest.raises(ValueError, match="not a shape"):
        module.set_shape(array.data, (-1, 2), np.float32)
    with pytest.raises(ValueError, match="contiguous"):
        module.set_shape(array[1])


def test_named_allocations(module, device, to_device):
    source = "extern global int table[2]; kernel void k(global int *out) { *out = table[1]; }"
    program = device.program(source, "-cl-std=CL3.0")
    kernel = program.k
    out = np.zeros(1, np.int32)
    module.bind(program, "table", to_device(np.int32([5, 6])))
    device.run(kernel, (1,), None, out)
    assert out[0] == 6

    with pytest.raises(module.Error, match="no named allocation 'chair'"):
        module.bind(program, "chair", None)
    with pytest.raises(module.Error, match="smaller than the declaration"):
        module.bind(program, "table", to_device(np.int32([5])))
    module.bind(program, "table", None)
    with pytest.raises(device.cl.Error, match="INVALID_KERNEL_ARGS"):
        device.run(kernel, (1,), None, out)


def test_a_bound_buffer_does_not_return_to_its_pool(module, device):
    from pyopencl import array, tools

    pool = tools.MemoryPool(tools.ImmediateAllocator(device.queue))
    source = "extern global int gain; kernel void k(global int *out) { *out = gain; }"
    program = device.program(source, "-cl-std=CL3.0")
    module.bind(program, "gain", array.to_device(device.queue, np.int32([5]), pool))
    array.to_device(device.queue, np.int32([6]), pool)
    out = np.zeros(1, np.int32)
    device.run(program.k, (1,), None, out)
    assert out[0] == 5


def test_text_finds_headers_in_the_working_folder(module, tmp_path, monkeypatch):
    (tmp_path / "types.h").write_text("typedef struct { long a; char b; } Pair;")
    monkeypatch.chdir(tmp_path)
    assert module.dtype('#include "types.h"', "Pair").itemsize == 16
