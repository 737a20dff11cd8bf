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


def require_agreement(jury, first, **more_settings):
    cases = [Kernel(seed).case() for seed in range(first, first + BATCH)]
    settings = settings_for(first) | more_settings
    jury.confirmed = jury.vectorised = 0
    for case, failure in zip(cases, jury.check(cases, settings), strict=True):
        assert not failure, report(case, settings, failure)
    assert jury.confirmed == BATCH
    assert jury.vectorised >= BATCH * 3 // 4  # Groups of a few items may rightly run at width 1.


@pytest.mark.parametrize("batch", range(BATCHES))
def test_vectorised_scalar_and_peer_agree(jury, batch):
    require_agreement(jury, batch * BATCH)


def test_checked_mode_finds_nothing_and_changes_nothing(jury):
    require_agreement(jury, 0, TENON_CHECK="races")


def test_a_seed_gives_one_kernel():
    assert Kernel(7).case() == Kernel(7).case() != Kernel(8).case()


def test_shrinking_keeps_only_what_matters():
    kernel = next(k for k in map(Kernel, range(100)) if "atomic_" in k.case().source)
    before = kernel.case().source
    shrink(kernel.roots(), lambda: "atomic_" in kernel.case().source)
    after = kernel.case().source
    assert "atomic_" in after
    assert after.count("\n") < min(20, before.count("\n"))
