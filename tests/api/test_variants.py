"""Which variants are compiled, and that a guard keeps each from a launch that it does not fit."""

import re

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest

SOURCE = """
kernel void k(global uint *x, int rounds, int seed) {
  uint value = x[get_global_id(0)] + get_local_size(0);
  for (int i = 0; i < rounds; ++i)
    value = value * value + seed;
  x[get_global_id(0)] = value;
}"""


def expected(launches):
    value = 0
    for _, group, rounds, seed in launches:
        value += group
        for _ in range(rounds):
            value = (value * value + seed) % 2**32
    return value


def variants(result):
    return re.findall(r"kernel 'k' \((.*)\): width \d+", result.told)


@pytest.mark.cpu
@pytest.mark.parametrize(
    ("level", "made"),
    [
        ("generic", ["generic"]),
        ("0", ["small ids, no alias"]),
        (
            "eager",
            [
                "small ids, no alias, group 16x1x1, rounds=2, seed=1",
                "small ids, no alias, group 16x1x1, rounds=3, seed=1",
                "small ids, no alias, group 8x1x1, rounds=3, seed=1",
            ],
        ),
    ],
)
def test_levels(host, level, made):
    launches = [[64, 16, 2, 1], [64, 16, 3, 1], [64, 8, 3, 1], [64, 16, 2, 1]]
    result = host(source=SOURCE, launches=launches, TENON_SPECIALIZE=level)
    assert variants(result) == made
    assert result.data[63] % 2**32 == expected(launches)


@pytest.mark.cpu
def test_an_argument_that_keeps_changing_is_let_go(host):
    launches = [[64, 16, 2, seed] for seed in range(50)]
    result = host(source=SOURCE, launches=launches, TENON_SPECIALIZE="eager")
    assert variants(result)[4:] == ["small ids, no alias, group 16x1x1, rounds=2"]
    assert result.data[63] % 2**32 == expected(launches)


@pytest.mark.cpu
def test_variants_are_bounded(host):
    launches = [[group, group, 1, 1] for group in range(1, 41)]
    result = host(source=SOURCE, launches=launches, TENON_SPECIALIZE="eager")
    assert len(variants(result)) == 8 + 1
    assert result.data[0] % 2**32 == expected(launches)


@pytest.mark.cpu
def test_a_hot_kernel_is_specialised_in_the_background(host):
    launches = [[64, 16, 1_000_000, 1]]
    hot = host(source=SOURCE, launches=launches, until_told="group 16", TENON_SPECIALIZE=1)
    assert variants(hot)[1:] == ["small ids, no alias, group 16x1x1, rounds=1000000, seed=1"]


@pytest.mark.cpu
def test_a_hot_draft_is_replaced_even_past_the_limit(host):
    launches = [[group, group, 1_000_000, 1] for group in range(5, 14)]
    hot = host(
        source=SOURCE, launches=launches, until_told="(small ids, no alias)", TENON_SPECIALIZE=1
    )
    assert variants(hot)[0] == "draft, small ids, no alias"
    assert len(variants(hot)) == 1 + 8 + 1


@pytest.mark.cpu
def test_overlapping_buffers_are_noticed(device):
    kernel = device.kernel("""
        kernel void k(global int *a, global int *b) {
          a[32] = 1;
          b[0] = 2;
          a[33] = a[32];
        }""")
    memory = np.zeros(64, np.int32)

    def over(array):
        return cl.Buffer(device.context, cl.mem_flags.USE_HOST_PTR, hostbuf=array)

    whole = over(memory)
    for second, seen in (
        (over(np.zeros(1, np.int32)), 1),
        (whole.get_sub_region(128, 4), 2),
        (over(memory[32:]), 2),
    ):
        device.run(kernel, (1,), None, whole, second)
        assert memory[33] == seen


def test_pyopencl_arrays(device):
    host = np.arange(100_003, dtype=np.int64)
    x = pyopencl.array.to_device(device.queue, host)
    assert pyopencl.array.sum(2 * x + x * x).get() == (2 * host + host * host).sum()
    assert pyopencl.array.max(x).get() == host[-1]
