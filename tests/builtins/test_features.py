"""What the optional features promise besides functions."""

import ctypes

import numpy as np
import pytest

from expressions import check_exactly, has_type, random_bits, random_integers


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        pytest.param(0x1063, 0x77, id="atomic memory"),
        pytest.param(0x1064, 0x7F, id="atomic fence"),
        pytest.param(0x1073, 0x3, id="integer dot product"),
        pytest.param(0x4231, 0x60006, id="float atomics"),
        pytest.param(0x4232, 0x60006, id="double atomics"),
        pytest.param(0x4233, 0x70007, id="half atomics"),
    ],
)
def test_capabilities(device, query, expected):
    if query in (0x1063, 0x1064) and device.device.name.endswith("(Vulkan)"):
        expected &= ~0x40  # Vulkan has no scope for all devices.
    if query == 0x4232 and device.device.name.startswith("vISA"):
        expected = 0  # It has no 64-bit atomics.
    bits = ctypes.c_uint64(2**63)
    status = ctypes.CDLL("libOpenCL.so.1").clGetDeviceInfo(
        ctypes.c_void_p(device.device.int_ptr), query, ctypes.c_size_t(8), ctypes.byref(bits), None
    )
    assert (status, bits.value) == (0, expected)


@pytest.mark.parametrize("real", ["half"], indirect=True)
def test_half_operators_round_every_step(device, real, rng):
    x, y = random_bits(rng, real, 4800), rng.uniform(-4, 4, 4800).astype(np.float16)
    n, d = random_integers(rng, "long", 4800), rng.uniform(-9, 9, 4800)
    cases = {
        "x + y": x + y,
        "x - y - x": x - y - x,
        "x * y / y": x * y / y,
        "x < y ? -x : y": np.where(x < y, -x, y),
        "(half)n": n.astype(np.float16),
        "(long)y": y.astype(np.int64),
    }
    inputs = {"x": x, "y": y, "n": n}
    if has_type(device, "double"):
        inputs["d"] = d
        cases |= {"(half)d": d.astype(np.float16), "(double)x": x.astype(np.float64)}
    check_exactly(device, inputs, cases)
