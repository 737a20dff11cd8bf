import numpy as np
import pytest

from expressions import OPTIONAL_TYPES, REALS, TYPES, require


@pytest.fixture(autouse=True)
def quiet_numpy():
    """Overflows and NaNs are among the cases."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def if_supported(device, name):
    if name in OPTIONAL_TYPES:
        require(device, OPTIONAL_TYPES[name])
    return name


@pytest.fixture(params=REALS)
def real(request, device):
    return if_supported(device, request.param)


@pytest.fixture(params=TYPES)
def number(request, device):
    return if_supported(device, request.param)
