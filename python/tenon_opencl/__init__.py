"""Tenon's extensions to OpenCL, for PyOpenCL and NumPy.

PyOpenCL finds Tenon without this module. NumPy and PyOpenCL are imported late, because the
`tenon` command starts through this package.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    import pyopencl as cl
    from numpy.typing import DTypeLike
    from pyopencl.array import Array

__all__ = ["COMMAND", "DRIVER", "Error", "bind", "dtype", "platform", "set_shape"]

COMMAND = Path(__file__).with_name("bin") / "tenon"
DRIVER = COMMAND.with_name("libtenon.so")

_CL_INVALID_VALUE = -30
_CL_INVALID_MEM_OBJECT = -38
_CL_INVALID_PROGRAM_EXECUTABLE = -45
_CL_INVALID_BUFFER_SIZE = -61


class Error(RuntimeError):
    """Tenon refused something; the message says why."""


def platform() -> cl.Platform:
    """Tenon, among the platforms that PyOpenCL lists."""
    import pyopencl as cl

    try:
        return next(one for one in cl.get_platforms() if one.name == "Tenon")
    except (cl.Error, StopIteration):
        raise Error(
            "this PyOpenCL's loader does not list Tenon; install PyOpenCL's wheel beside "
            f"tenon-opencl, or set OCL_ICD_VENDORS (for Khronos's, OCL_ICD_FILENAMES) to {DRIVER}"
        ) from None


def dtype(
    source: str | os.PathLike[str],
    name: str,
    options: str | Sequence[str] = (),
    *,
    rules: str = "opencl",
) -> np.dtype[np.void]:
    """The struct or union `name` of an OpenCL C source, laid out exactly as kernels see it.

    `source` is the text itself, or a path object. `options` are those of `Program.build`.
    """
    text, path = (source, "/dev/stdin") if isinstance(source, str) else ("", os.fspath(source))
    words = options if isinstance(options, str) else " ".join(options)
    layout = ["layout", "--emit=numpy", "--rules", rules, "--type", name, "--options", words]
    result = subprocess.run(
        [COMMAND, *layout, "--", path],
        input=text,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )
    if result.returncode != 0:
        raise Error(result.stderr.replace("/dev/stdin", "<source>").strip())
    declared: dict[str, Any] = {}
    exec(result.stdout, declared)
    return list(declared.values())[-1]  # A record is declared after those that it holds.


def set_shape(
    memory: Array | cl.MemoryObjectHolder,
    shape: int | Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
) -> None:
    """Sets what `tenon_dim_x()` and its kin say of a buffer, in launches from now on.

    `shape` is in NumPy's order: x is its last size, y the one before, and z the product of the
    rest. A `pyopencl.array.Array` has its own shape and dtype. A buffer needs `dtype`, and is flat
    without `shape`; with neither, it has its default shape again.
    """
    import ctypes
    import math

    import numpy as np
    from pyopencl.array import Array

    buffer = _buffer_of(memory)
    if isinstance(memory, Array):
        if shape is None and dtype is None:
            shape = memory.shape if memory.flags.c_contiguous else memory.shape[::-1]
        if dtype is None:
            dtype = memory.dtype
    if dtype is None and shape is not None:
        raise TypeError("a buffer's shape needs a dtype")

    sizes = [] if shape is None else [int(size) for size in np.atleast_1d(shape)[::-1]] or [1]
    if len(sizes) > 3:
        sizes[2:] = [math.prod(sizes[2:])]
    if any(size not in range(2**64) for size in sizes):
        raise ValueError(f"{shape} is not a shape")
    item = 0 if dtype is None else np.dtype(dtype).itemsize
    _call(
        buffer,
        "clSetBufferShapeTENON",
        [ctypes.c_size_t(item), ctypes.c_uint(len(sizes)), (ctypes.c_size_t * 3)(*sizes)],
        {
            _CL_INVALID_BUFFER_SIZE: f"the shape {shape} of {item}-byte elements needs more than "
            f"the buffer's {buffer.size} bytes",
            _CL_INVALID_MEM_OBJECT: "only a buffer can be given a shape",
        },
    )


def bind(program: cl.Program, name: str, memory: Array | cl.MemoryObjectHolder | None) -> None:
    """Binds a buffer to the program's `extern global` variable `name`. None unbinds it."""
    import ctypes

    buffer = None if memory is None else _buffer_of(memory)
    if buffer is not None and buffer.context != program.context:
        raise Error(f"the buffer for '{name}' belongs to another context")
    _call(
        program,
        "clBindNamedAllocationTENON",
        [name.encode(), ctypes.c_void_p(None if buffer is None else buffer.int_ptr)],
        {
            _CL_INVALID_VALUE: f"the program uses no named allocation '{name}'",
            _CL_INVALID_PROGRAM_EXECUTABLE: "the program has not been built",
            _CL_INVALID_BUFFER_SIZE: f"the buffer is smaller than the declaration of '{name}'",
            _CL_INVALID_MEM_OBJECT: "only a buffer can be bound",
        },
    )
    # OpenCL's own reference would not keep a memory pool from handing the buffer out again.
    vars(program).setdefault("_tenon_allocations", {})[name] = buffer


def _buffer_of(memory: Array | cl.MemoryObjectHolder) -> Any:
    import pyopencl as cl
    from pyopencl.array import Array

    buffer: Any = memory
    if isinstance(memory, Array):
        if memory.offset != 0 or not memory.flags.forc or memory.size == 0:
            raise ValueError("the array must be contiguous, not empty, and at its buffer's start")
        buffer = memory.base_data
    if not isinstance(buffer, cl.MemoryObjectHolder):
        raise TypeError(f"{type(buffer).__name__} is not an OpenCL buffer")
    return buffer


def _call(subject: Any, function: str, arguments: list[Any], causes: dict[int, str]) -> None:
    """Calls an extension function of the subject's own platform, through PyOpenCL's loader."""
    import ctypes

    from pyopencl import _cl

    owner = subject.context.devices[0].platform
    find = ctypes.CDLL(_cl.__file__).clGetExtensionFunctionAddressForPlatform
    find.restype = ctypes.c_void_p
    address = find(ctypes.c_void_p(owner.int_ptr), function.encode())
    if not address:
        raise Error(f"{function} is Tenon's, and this object belongs to {owner.name}")
    status = ctypes.CFUNCTYPE(ctypes.c_int)(address)(ctypes.c_void_p(subject.int_ptr), *arguments)
    if status != 0:
        raise Error(causes.get(status, f"{function} failed with error {status}"))
