"""Points every test at the built driver, through the ICD loader, with a scratch cache.

TENON_BUILD names the build folder (default: build). Other TENON_ variables pass through, so
`TENON_WIDTH=1 python3 -m pytest` runs the suite on the scalar path, and with `TENON_DEVICES=cuda`
the GPU is the first device, which is the one that tests use.
"""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TENON_BUILD", ROOT / "build")).absolute()


def pytest_addoption(parser):
    parser.addoption(
        "--whole-suites", action="store_true", help="run all of piglit and CLBlast, not a sample"
    )


def pytest_configure(config):
    # The loader reads its variable once, so this comes before any test module is imported.
    cache = tempfile.TemporaryDirectory(prefix="tenon-tests-")
    config.add_cleanup(cache.cleanup)
    os.environ.pop("TENON_CACHE_DIR", None)
    os.environ.update(
        OCL_ICD_VENDORS=str(BUILD / "libtenon.so"),
        XDG_CACHE_HOME=cache.name,
        TENON_VERIFY="1",
        PYOPENCL_NO_CACHE="1",
        OPENBLAS_NUM_THREADS="1",
    )


@functools.cache
def devices():
    import pyopencl as cl

    return [device for platform in cl.get_platforms() for device in platform.get_devices()]


def is_gpu(device):
    import pyopencl as cl

    return bool(device.type & cl.device_type.GPU)


def is_old_lavapipe(device):
    if "fused_fma" in os.environ.get("TENON_VULKAN_WITHOUT", ""):
        return False
    import pyopencl as cl

    fuses = device.single_fp_config & cl.device_fp_config.FMA
    return device.name.startswith("llvmpipe") and not fuses


def first_gpu():
    for device in devices():
        if is_gpu(device):
            return device
    pytest.skip("Tenon lists no GPU: there is none, or no driver, or TENON_DEVICES leaves it out")


def pytest_runtest_setup(item):
    if os.environ.get("TENON_DEVICES", "").startswith("vulkan") and is_old_lavapipe(devices()[0]):
        pytest.skip("a lavapipe before 26 cuts long loops short, and does not fuse fma")
    if item.get_closest_marker("gpu"):
        first_gpu()
    if item.get_closest_marker("cpu") and is_gpu(devices()[0]):
        pytest.skip("it tests the CPU device, and the first device is a GPU")


class Device:
    """One of Tenon's devices, with a context and a queue."""

    def __init__(self, device=None):
        import pyopencl as cl

        self.cl = cl
        self.device = device or devices()[0]
        self.is_gpu = is_gpu(self.device)
        self.context = cl.Context([self.device])
        self.queue = cl.CommandQueue(self.context)

    def program(self, source, options=""):
        return self.cl.Program(self.context, source).build(options)

    def kernel(self, source, options=""):
        """The only kernel of the source."""
        (kernel,) = self.program(source, options).all_kernels()
        return kernel

    def run(self, kernel, size, group, *args, offset=None):
        """Launch a kernel, or a source with one kernel, and wait for it.

        A numpy array becomes a buffer and is updated in place; given twice, it is one buffer.
        Anything else (numpy scalars, bytes, cl.LocalMemory, cl.Buffer) is passed as it is.
        """
        import numpy as np

        cl = self.cl
        if isinstance(kernel, str):
            kernel = self.kernel(kernel)
        arrays = {id(arg): arg for arg in args if isinstance(arg, np.ndarray)}
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        buffers = {key: cl.Buffer(self.context, flags, hostbuf=arrays[key]) for key in arrays}
        for index, arg in enumerate(args):
            kernel.set_arg(index, buffers.get(id(arg), arg))
        cl.enqueue_nd_range_kernel(self.queue, kernel, size, group, offset).wait()
        for key, array in arrays.items():
            if array.flags.writeable:
                cl.enqueue_copy(self.queue, array, buffers[key])


@pytest.fixture(scope="session")
def device():
    return Device()


@pytest.fixture(scope="session")
def gpu():
    return Device(first_gpu())


@pytest.fixture(scope="session")
def repository():
    return ROOT


@pytest.fixture(scope="session")
def build_folder():
    return BUILD


@pytest.fixture
def tenon(tmp_path):
    """Runs the `tenon` command in tmp_path, and checks its exit status."""

    def run(*args, status=0, env=None):
        result = subprocess.run(
            [BUILD / "tenon", *map(str, args)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run
