"""Programs that were not written for Tenon run through the ICD loader."""

import re
import subprocess

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal


def test_clinfo_gets_an_answer_to_every_query():
    result = subprocess.run(["clinfo"], capture_output=True, text=True, timeout=120, check=True)
    assert re.search(r"Platform Name +Tenon", result.stdout)
    assert re.search(r"Device Type +[CG]PU", result.stdout)
    # clinfo builds a kernel for this line, and marks each failed query with "error -N".
    assert re.search(r"Preferred work group size multiple \(kernel\) +\d+", result.stdout)
    assert not re.findall(r".*error -?\d+.*", result.stdout + result.stderr)


def test_pyopencl_array_arithmetic(rig):
    from pyopencl import array, clmath

    x, y = np.random.default_rng(1).uniform(0.5, 2, (2, 100_003)).astype(np.float32)
    on_x, on_y = array.to_device(rig.queue, x), array.to_device(rig.queue, y)
    assert_allclose((2 * on_x + on_y / on_x).get(), 2 * x + y / x, rtol=1e-6)
    assert_allclose((clmath.exp(on_x) * clmath.sqrt(on_y)).get(), np.exp(x) * y**0.5, rtol=2e-6)
    assert_array_equal(array.if_positive(on_x > on_y, on_x, on_y).get(), np.maximum(x, y))
    assert_array_equal((on_x * 100).astype(np.int32).get(), (x * 100).astype(np.int32))
    assert_array_equal(on_x[7:1000].copy().get(), x[7:1000])


def test_pyopencl_reductions_and_scans(rig):
    from pyopencl import array

    x = np.random.default_rng(2).integers(-1000, 1000, 250_007, dtype=np.int32)
    wide = np.float64 if rig.device.double_fp_config else np.int64
    on_x, real = array.to_device(rig.queue, x), array.to_device(rig.queue, x.astype(wide))
    assert array.sum(on_x).get() == x.sum()
    assert array.max(on_x).get() == x.max()
    assert array.dot(real, real).get() == np.dot(x.astype(np.int64), x)
    assert_array_equal(array.cumsum(on_x).get(), np.cumsum(x))
