"""A host program for tests that need a process of their own: `host.py JSON`.

The job has `source` or `binary` (a path), and optionally `options`, `save` (a path for the binary)
and `launches`. A launch is [global size, local size or null, integer arguments...]; the kernel `k`
takes a buffer of 64 ints first. With `until_told`, the launches repeat until that text is in
stderr, which must be a file. `overwrite` names a file to change once the driver has started. The
last line of output is the result, as JSON.
"""

import ctypes
import json
import sys
from pathlib import Path

cl = ctypes.CDLL("libOpenCL.so.1")
Pointer, Size = ctypes.c_void_p, ctypes.c_size_t
CL_DEVICE_TYPE_DEFAULT = 1
CL_MEM_USE_HOST_PTR = 8
CL_DEVICE_PROFILE = 0x102E
CL_PROGRAM_BINARY_SIZES = 0x1165
CL_PROGRAM_BINARIES = 0x1166
CL_PROGRAM_BUILD_LOG = 0x1183


class RefusedError(Exception):
    pass


def check(status):
    if status != 0:
        raise RefusedError(status)


def create(name, *args):
    status = ctypes.c_int()
    function = getattr(cl, name)
    function.restype = Pointer
    handle = Pointer(function(*args, ctypes.byref(status)))
    check(status.value)
    return handle


def text(query, *args):
    value = ctypes.create_string_buffer(1 << 16)
    check(query(*args, Size(len(value)), value, None))
    return value.value.decode()


def one(kind, value):
    return (kind * 1)(value)


def build(job, context, device, result):
    if "binary" in job:
        binary = Path(job["binary"]).read_bytes()
        lists = one(Pointer, device), one(Size, len(binary)), one(ctypes.c_char_p, binary)
        program = create("clCreateProgramWithBinary", context, 1, *lists, None)
    else:
        sources = one(ctypes.c_char_p, job["source"].encode())
        program = create("clCreateProgramWithSource", context, 1, sources, None)
    status = cl.clBuildProgram(program, 0, None, job.get("options", "").encode(), None, None)
    result["log"] = text(cl.clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG)
    check(status)
    if "save" in job:
        size = one(Size, 0)
        check(cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, Size(8), size, None))
        saved = ctypes.create_string_buffer(size[0])
        places = one(Pointer, ctypes.addressof(saved))
        check(cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, Size(8), places, None))
        Path(job["save"]).write_bytes(saved.raw)
    return program


def launches(job):
    yield from job.get("launches", [[64, None]])
    while "until_told" in job and job["until_told"] not in Path("/proc/self/fd/2").read_text():
        yield from job["launches"]


def run(job, result):
    platform, device = Pointer(), Pointer()
    check(cl.clGetPlatformIDs(1, ctypes.byref(platform), None))
    check(cl.clGetDeviceIDs(platform, Size(CL_DEVICE_TYPE_DEFAULT), 1, ctypes.byref(device), None))
    result["profile"] = text(cl.clGetDeviceInfo, device, CL_DEVICE_PROFILE)
    if "overwrite" in job:
        Path(job["overwrite"]).write_text("something else")
    context = create("clCreateContext", None, 1, ctypes.byref(device), None, None)
    queue = create("clCreateCommandQueue", context, device, Size(0))
    kernel = create("clCreateKernel", build(job, context, device, result), b"k")
    data = (ctypes.c_int * 64)()
    buffer = create("clCreateBuffer", context, Size(CL_MEM_USE_HOST_PTR), Size(256), data)
    check(cl.clSetKernelArg(kernel, 0, Size(8), ctypes.byref(buffer)))
    result["waits"] = []
    for size, group, *values in launches(job):
        for index, value in enumerate(values, 1):
            check(cl.clSetKernelArg(kernel, index, Size(4), one(ctypes.c_int, value)))
        event = Pointer()
        sizes = one(Size, size), group and one(Size, group)
        check(
            cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, *sizes, 0, None, ctypes.byref(event))
        )
        result["waits"].append(cl.clWaitForEvents(1, ctypes.byref(event)))
    check(cl.clEnqueueReadBuffer(queue, buffer, 1, Size(0), Size(256), data, 0, None, None))
    result["data"] = list(data)


if __name__ == "__main__":
    outcome = {"status": 0}
    try:
        run(json.loads(sys.argv[1]), outcome)
    except RefusedError as error:
        outcome["status"] = error.args[0]
    print(json.dumps(outcome))
