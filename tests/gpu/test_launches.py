"""What only a GPU does differently: grids, shared memory, and several work-items in a thread."""

from itertools import takewhile

import numpy as np
import pyopencl as cl
import pytest

RNG = np.random.default_rng(7)


def integers(*shape):
    return RNG.integers(-1000, 1000, shape, dtype=np.int32)


@pytest.mark.parametrize("size", [(1, 70_001, 1), (3, 2, 66_000), (1, 600_000, 1)])
@pytest.mark.parametrize("uses_groups", [False, True])
def test_ranges_beyond_the_grid(gpu, size, uses_groups):
    source = """kernel void k(global int* seen) {
        size_t x = ID(0), y = ID(1), z = ID(2);
        seen[(z * get_global_size(1) + y) * get_global_size(0) + x] += 1;
    }""".replace("ID", "get_group_id" if uses_groups else "get_global_id")
    seen = np.zeros(np.prod(size) + 64, np.int32)
    gpu.run(source, size, (1, 1, 1), seen)
    assert (seen[:-64] == 1).all()
    assert not seen[-64:].any()


def test_more_groups_than_a_row_of_the_grid_holds(gpu):
    if gpu.device.name.startswith("llvmpipe"):
        pytest.skip("a software device takes minutes over two billion groups")
    source = """kernel void k(global ulong* last) {
        if (get_group_id(0) >= get_num_groups(0) - 2)
            last[get_num_groups(0) - 1 - get_group_id(0)] = get_global_id(0);
    }"""
    last = np.zeros(2, np.uint64)
    gpu.run(source, (2**31 + 5,), (1,), last, offset=(7,))
    assert last.tolist() == [2**31 + 11, 2**31 + 10]


def test_the_deepest_group(gpu):
    depth = gpu.device.max_work_item_sizes[2]
    source = "kernel void k(global int* a) { a[get_global_id(2)] = get_local_id(2) / 64; }"
    a = np.zeros(depth, np.int32)
    kernel = gpu.kernel(source)
    gpu.run(kernel, (1, 1, depth), (1, 1, depth), a)
    assert (a == np.arange(depth) // 64).all()


def test_all_of_the_shared_memory(gpu):
    count = gpu.device.local_mem_size // 4 - 20_000
    if count <= 0:
        pytest.skip("this GPU has less than 80 KB of shared memory")
    source = """kernel void k(global int* sums, local int* more, int count) {
        local int own[20000];
        int me = get_local_id(0), sum = 0;
        for (int i = me; i < 20000; i += 64) own[i] = i;
        for (int i = me; i < count; i += 64) more[i] = -i;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = 0; i < 20000; i++) sum += own[i];
        for (int i = 0; i < count; i++) sum += more[i];
        sums[me] = sum;
    }"""
    sums = np.zeros(64, np.int32)
    gpu.run(source, (64,), (64,), sums, cl.LocalMemory(4 * count), np.int32(count))
    assert (sums == sum(range(20_000)) - sum(range(count))).all()


def test_a_kernel_of_many_registers_runs_the_largest_group(gpu):
    source = """kernel void k(global int* a, int rounds) {
        int v[100], me = get_local_id(0), sum = 0;
        #pragma unroll
        for (int i = 0; i < 100; i++) v[i] = a[me] + i;
        for (int r = 0; r < rounds; r++)
            #pragma unroll
            for (int i = 0; i < 100; i++) v[i] ^= v[(i + 1) % 100] * 3;
        #pragma unroll
        for (int i = 0; i < 100; i++) sum += v[i];
        a[me] = sum;
    }"""
    a = integers(1024)
    v = a + np.arange(100, dtype=np.int32)[:, None]
    for i in [*range(100)] * 2:
        v[i] ^= v[(i + 1) % 100] * 3
    gpu.run(source, (1024,), (1024,), a, np.int32(2))
    assert (a == v.sum(axis=0, dtype=np.int32)).all()


def test_the_low_bits_of_a_float_are_stored_as_bits(gpu):
    source = """kernel void k(global short* s, global char* c, global int* i, float x, double y) {
        *s = as_int(x + 1); *c = as_int(x + 2); *i = as_long(y + 1);
    }"""
    outputs = [np.zeros(1, dtype) for dtype in (np.int16, np.int8, np.int32)]
    x, y = np.float32(0.3), np.float64(0.3)
    gpu.run(source, (1,), None, *outputs, x, y)
    for got, value in zip(outputs, (x + np.float32(1), x + np.float32(2), y + 1), strict=True):
        assert got.tobytes() == value.tobytes()[: got.nbytes]


def test_a_narrow_index_wraps(gpu):
    source = """kernel void k(global int* to, global const int* from) {
        to[get_global_id(0)] = (from + 128)[(char)(get_global_id(0) * 64 + 123)];
    }"""
    got = np.zeros(4, np.int32)
    gpu.run(source, (4,), None, got, np.arange(-128, 1024, dtype=np.int32))
    assert got.tolist() == [123, -69, -5, 59]


def test_a_narrow_maximum_is_compared(gpu):
    source = """kernel void k(global int* to, global const int* from) {
        int x = get_global_id(0), pair[] = {from[x], from[0]};
        to[x] = pair[clamp((int)(char)(95 - 2 * x), 0, 1)];
    }"""
    x = np.arange(117, dtype=np.int32)
    got = np.zeros_like(x)
    gpu.run(source, x.shape, None, got, x)
    assert (got == np.where((95 - 2 * x).astype(np.int8) > 0, 0, x)).all()


def test_a_loop_with_two_entries_after_a_barrier(gpu):
    source = """kernel void k(global int* to, global int* marks) {
        int i = get_global_id(0), sum = 0, turn = 0;
        marks[i] = 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (i % 3 == 0) goto second;
        first: if (marks[i ^ 255]) sum += i;
        second: if (turn++ < 3) goto first;
        to[i] = sum;
    }"""
    i = np.arange(1 << 21, dtype=np.int32)
    got = np.zeros_like(i)
    gpu.run(source, i.shape, (256,), got, np.zeros_like(i))
    assert (got == i * np.where(i % 3 == 0, 3, 4)).all()


def test_a_sub_group_meets_again_after_a_ragged_loop(gpu):
    source = """kernel void k(global long* sums, global const int* lengths, int rows) {
        int lanes = get_max_sub_group_size(), row = get_global_id(0) / lanes;
        if (row >= rows) return;
        long sum = 0;
        for (int j = get_sub_group_local_id(); j < lengths[row]; j += lanes) {
            if (j % 7 == 6) break;
            sum += j % 3 ? ((long)j << 40) / (j + 1) : sin(1e30f * j) < 2;
        }
        sums[row] = sub_group_reduce_add(sum);
    }"""
    lengths, sums = RNG.integers(300, size=99, dtype=np.int32), np.zeros(99, np.int64)
    kernel = gpu.kernel(source, "-cl-std=CL3.0")
    query = cl.kernel_sub_group_info.MAX_SUB_GROUP_SIZE_FOR_NDRANGE
    size = kernel.get_sub_group_info(gpu.device, query, (128,))
    gpu.run(kernel, (100 * size,), (4 * size,), sums, lengths, np.int32(99))
    for length, got in zip(lengths, sums, strict=True):
        lanes = (takewhile(lambda j: j % 7 != 6, range(i, length, size)) for i in range(size))
        assert got == sum((j << 40) // (j + 1) if j % 3 else 1 for lane in lanes for j in lane)


def test_results_do_not_depend_on_the_variant(gpu):
    """The first launch is large, so its arguments are constants; the second's differ."""
    # A Vulkan driver decides for itself what to contract.
    pragma = "#pragma OPENCL FP_CONTRACT OFF\n" * gpu.device.name.endswith("(Vulkan)")
    kernel = gpu.kernel(
        pragma
        + """kernel void k(global float* a, float x, int unused) {
        size_t i = get_global_id(0);
        a[i] = a[i] / x + sqrt(x) * exp(x) + rsqrt(x + a[i] * a[i]) + native_sin(x) / 3;
    }"""
    )
    first = RNG.uniform(-9, 9, 1 << 20).astype(np.float32)
    second = first.copy()
    for number, a in enumerate((first, second)):
        gpu.run(kernel, a.shape, None, a, np.float32(0.7331), np.int32(number))
    assert (first.view(np.uint32) == second.view(np.uint32)).all()


# A kernel's first launch is specialised if it is large, as these are.
@pytest.mark.parametrize("size", [(1024, 512), (1031, 517), (1028, 1001), (7, 70_000)])
def test_stencils(gpu, size):
    source = """kernel void k(global int* to, global const int* from, int w, int h) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x >= w - 1 || y >= h) return;
        to[y * w + x] = from[y * w + max(x - 2, 0)] + 3 * from[min(y + 1, h - 1) * w + x] +
                        5 * from[(y + h - 1) % h * w + (x + 3) % w];
    }"""
    image = integers(*size[::-1])
    y, x = np.indices(image.shape)
    want = image[y, np.maximum(x - 2, 0)] + 3 * image[np.minimum(y + 1, size[1] - 1), x]
    want += 5 * np.roll(image, (1, -3), (0, 1))
    want[:, -1] = 0
    got = np.zeros_like(image)
    gpu.run(source, size, None, got, image, *map(np.int32, size))
    assert (got == want).all()


@pytest.mark.parametrize("count", [1 << 20, 1_000_003])
def test_branches_and_private_arrays(gpu, count):
    source = """kernel void k(global int* a, global const int* table) {
        int i = get_global_id(0), x = a[i], kept[4] = {1, 2, 3, 4};
        kept[x & 3] = table[x & 7];
        if (x < 0) x = -x + table[0];
        else if (i % 3 == 0) return;
        a[i] = x + kept[i & 3];
    }"""
    a, table, i = integers(count), integers(8), np.arange(count)
    kept = np.where((a & 3) == (i & 3), table[a & 7], (i & 3) + 1)
    want = np.where(a < 0, table[0] - a + kept, np.where(i % 3 == 0, a, a + kept))
    gpu.run(source, (count,), None, a, table)
    assert (a == want).all()


@pytest.mark.parametrize("group", [64, 96, 256, 1024])
def test_prefix_sums_across_barriers(gpu, group):
    source = """kernel void k(global int* a, local int* sums) {
        int me = get_local_id(0);
        sums[me] = a[get_global_id(0)];
        for (int step = 1; step < get_local_size(0); step *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int before = me >= step ? sums[me - step] : 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            sums[me] += before;
        }
        a[get_global_id(0)] = sums[me];
    }"""
    a = integers(8192, group)
    want = a.cumsum(axis=1)
    gpu.run(source, (a.size,), (group,), a, cl.LocalMemory(4 * group))
    assert (a == want).all()
