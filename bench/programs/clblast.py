"""CLBlast's SGEMM and SGEMV through its C interface, with the parameters that it ships."""

from __future__ import annotations

import ctypes
from ctypes import byref, c_float, c_size_t, c_void_p
from functools import partial

import pyopencl as cl
from pyopencl import array

from programs.job import Job, serve
from spec import Rng, uniform

ROW_MAJOR, NOT_TRANSPOSED = 101, 111
GEMM_SIDE, GEMV_SIDE = 1024, 4096


def make(context: cl.Context, name: str, rng: Rng) -> Job:
    queue = cl.CommandQueue(context)
    is_gemm = name == "sgemm"
    side = GEMM_SIDE if is_gemm else GEMV_SIDE
    a = uniform(rng, (side, side), -1, 1)
    b = uniform(rng, (side, side) if is_gemm else side, -1, 1)
    on_a, on_b, on_c = (array.to_device(queue, values) for values in (a, b, 0 * b))

    def operand(values: array.Array) -> list[object]:
        step = side if values.ndim == 2 else 1
        return [c_void_p(values.data.int_ptr), c_size_t(0), c_size_t(step)]

    routine = ctypes.CDLL("libclblast.so.1")[f"CLBlast{name.title()}"]
    matrices = 2 if is_gemm else 1

    def run() -> None:
        status = routine(
            ROW_MAJOR,
            *[NOT_TRANSPOSED] * matrices,
            *[c_size_t(side)] * (matrices + 1),
            c_float(1),
            *operand(on_a),
            *operand(on_b),
            c_float(0),
            *operand(on_c),
            byref(c_void_p(queue.int_ptr)),
            None,
        )
        if status != 0:
            raise RuntimeError(f"CLBlast returned {status}")
        queue.finish()

    return Job(run, on_c.get, a @ b, atol=2e-3)


if __name__ == "__main__":
    # Intel's queues do not keep their context alive.
    serve(partial(make, cl.Context(cl.get_platforms()[0].get_devices()[:1])))
