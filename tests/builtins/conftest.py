import numpy as np
import pytest

from expressions import REALS, TYPES


@pytest.fixture(autouse=True)
def quiet_numpy():
    """Overflows and NaNs are among the cases."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def if_supported(device, name):
    if name == "half" and "cl_khr_fp16" not in device.device.extensions:
        pytest.skip("the device has no cl_khr_fp16")
    return name


@pytest.fixture(params=REALS)
def real(request, device):
    return if_supported(device, request.param)


@pytest.fixture(params=TYPES)
def number(request, device):
    return if_supported(device, request.param)
