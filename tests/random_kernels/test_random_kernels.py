from pathlib import Path

import pytest

from .compare import BATCH, Jury, report, settings_for
from .drivers import Peer
from .kernel import Kernel
from .tree import shrink

BATCHES = 10
# PoCL crashes on a few valid kernels, and Oclgrind settles those.
POCL = Path("/etc/OpenCL/vendors/pocl.icd")
OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"


@pytest.fixture(scope="module")
def jury(build_folder):
    peers = [Peer(POCL.read_text().strip()), Peer(OCLGRIND)]
    with Jury(build_folder / "libtenon.so", peers) as jury:
        yield jury


@pytest.mark.parametrize("first", range(0, BATCHES * BATCH, BATCH))
def test_vectorised_scalar_and_peer_agree(jury, first):
    cases = [Kernel(seed).case() for seed in range(first, first + BATCH)]
    settings, confirmed_before = settings_for(first), jury.confirmed
    for case, failure in zip(cases, jury.check(cases, settings), strict=True):
        assert not failure, report(case, settings, failure)
    assert jury.confirmed - confirmed_before == BATCH


def test_a_seed_gives_one_kernel():
    assert Kernel(7).case() == Kernel(7).case() != Kernel(8).case()


def test_shrinking_keeps_only_what_matters():
    kernel = next(k for k in map(Kernel, range(100)) if "atomic_" in k.case().source)
    before = kernel.case().source
    shrink(kernel.roots(), lambda: "atomic_" in kernel.case().source)
    after = kernel.case().source
    assert "atomic_" in after
    assert after.count("\n") < min(20, before.count("\n"))
