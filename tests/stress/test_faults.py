"""No memory, no disk, and processes that are killed: errors or recovery, never a wrong result."""

import random
import signal
import subprocess
import time

import pytest

PROGRAMS = 3
ENTRIES = 2 * PROGRAMS  # On the CPU, each has its module and one variant.


# So small a cache is trimmed after every write.
@pytest.mark.parametrize(
    ("job", "brief_stride", "cache_size"), [("run", 3, "1G"), ("compile", 13, "16K")]
)
def test_any_allocation_may_fail(stress, scale, job, brief_stride, cache_size):
    stride = scale(brief_stride, 1)
    figures = stress.measure(job, stride, program="stress_faults", TENON_CACHE_SIZE=cache_size)
    assert figures["refused calls"] > 0


@pytest.mark.parametrize(("is_traced", "brief_stride"), [(False, 7), (True, 29)])
def test_any_allocation_may_fail_on_a_gpu(stress, scale, tmp_path, is_traced, brief_stride):
    settings = {
        "TENON_DEVICES": "cuda",
        "LD_LIBRARY_PATH": str(stress.folder / "api/fake_cuda"),
        "TENON_TRACE": str(tmp_path / "trace.json") if is_traced else "",
    }
    figures = stress.measure("run", scale(brief_stride, 1), program="stress_faults", **settings)
    assert figures["refused calls"] > 0
    assert is_traced or figures["failed commands"] > 0


def runs_from_the_cache(stress, programs=PROGRAMS):
    assert stress.run("programs", programs, TENON_LOG="debug") == {"programs": programs}
    return "started" not in stress.told


def test_a_writer_that_is_killed_leaves_nothing_that_is_read(stress, scale):
    for spared in range(scale(2, ENTRIES)):
        for is_whole in (0, 1):
            stress.cache = stress.cache.with_name(f"cache {spared} {is_whole}")
            words = ["write", spared, is_whole, PROGRAMS]
            stress.run(*words, program="stress_faults", status=-signal.SIGKILL)
            assert len(list(stress.cache.glob("*.tenon"))) == spared
            assert len(list(stress.cache.glob("*.tenon.*"))) == 1
            assert not runs_from_the_cache(stress)
            assert runs_from_the_cache(stress)


def test_processes_are_killed_while_they_share_and_trim_a_cache(stress, scale):
    delays = random.Random(1)
    for _ in range(scale(2, 25)):
        hosts = [stress.start("programs", 10**6, TENON_CACHE_SIZE="64K") for _ in range(4)]
        for host in hosts:
            time.sleep(delays.uniform(0, scale(0.2, 1)))
            host.kill()
        for host in hosts:
            stress.finish(host, -signal.SIGKILL)
    runs_from_the_cache(stress)
    assert runs_from_the_cache(stress)


# A file system in memory, which only this shell and its children see.
ON_A_SMALL_DISK = """
    mount -t tmpfs -o "$0" small "$TENON_CACHE_DIR" && "$@" && "$@" &&
    echo "entries: $(ls "$TENON_CACHE_DIR" | grep -c 'tenon$')" &&
    echo "other files: $(ls "$TENON_CACHE_DIR" | grep -vc 'tenon$')"
"""


@pytest.mark.parametrize("limit", ["size=4k", "size=20k", "nr_inodes=3"])
def test_a_full_disk_only_costs_speed(stress, limit):
    apart = ["unshare", "--map-root-user", "--mount"]
    stress.cache.mkdir()
    trial = [*apart, "mount", "-t", "tmpfs", "small", stress.cache]
    if subprocess.run(trial, capture_output=True).returncode != 0:
        pytest.skip("this user cannot mount a file system in a namespace of its own")
    before = [*apart, "sh", "-c", ON_A_SMALL_DISK, limit]
    figures = stress.run("programs", PROGRAMS, before=before, TENON_LOG="info")
    assert "No space left on device" in stress.told
    assert figures["programs"] == PROGRAMS
    assert figures["entries"] < ENTRIES
    assert figures["other files"] == 0
