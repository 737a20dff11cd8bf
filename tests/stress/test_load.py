"""Many threads, many calls and bad calls."""

import pytest

TEN_MINUTES = (10**12, 600)  # Rounds and seconds.


def test_32_threads_build_launch_and_release(stress, scale):
    figures = stress.measure("threads", *scale((1000, 3600), TEN_MINUTES))
    assert min(figures.values()) > 0


def test_no_sequence_of_calls_crashes(stress, scale):
    figures = stress.measure("fuzz", *scale((60_000, 3600), TEN_MINUTES), 1)
    assert figures["functions never accepted"] == 0, stress.told


def growth(figures, name):
    return figures[f"{name} at the end"] - figures[f"{name} early"]


@pytest.mark.parametrize(
    ("what", "brief", "long"), [("launches", 100_000, 1_000_000), ("builds", 200, 10_000)]
)
def test_memory_is_flat(stress, scale, what, brief, long):
    figures = stress.measure(what, scale(brief, long))
    assert figures["heap KiB early"] > 0
    # The 256 released objects of each type that wait to be used again are the most of it.
    assert growth(figures, "heap KiB") < 512
    assert growth(figures, "resident KiB") < 1024
    assert growth(figures, "compiler KiB") < 16384
    assert growth(figures, "descriptors") <= 1  # A second compiler's socket.
