"""What a Vulkan shader has no direct way to do. These hold for any device, and
test_shaders_on_lavapipe.py runs them on one with few features and on one with many.
"""

import random

import numpy as np
import pyopencl as cl
import pytest

CL3 = "-cl-std=CL3.0"
WORD = (1 << 32) - 1


def random_graph(dice, size):
    """For each block, the bit that it tests and the blocks that it goes to. The last one ends."""
    near = lambda block: min(size, max(0, block + dice.choice((-5, -2, 0, 1, 1, 1, 2, 3, 7))))  # noqa: E731
    return [(dice.randrange(8, 24), near(block), near(block)) for block in range(size)]


def walk(graph, h, fuel=60):
    block, other = 0, 1
    while block < len(graph) and (fuel := fuel - 1):
        bit, *ways = graph[block]
        h = (h * 2654435761 + block + other) & WORD
        other = h >> 7 if block % 3 == 0 else other
        block = ways[0] if h >> bit & 1 else ways[1]
    return h ^ other


@pytest.mark.parametrize("seed", range(3))
def test_any_control_flow(device, seed):
    dice = random.Random(seed)
    graphs = [random_graph(dice, size) for size in (3, 5, 8, 12, 20)]
    source = ""
    for number, graph in enumerate(graphs):
        source += f"uint f{number}(uint h) {{ uint other = 1, fuel = 60;\n"
        for block, (bit, taken, otherwise) in enumerate(graph):
            source += f"""b{block}: if (!--fuel) goto b{len(graph)};
                h = h * 2654435761u + {block} + other; {"other = h >> 7;" * (block % 3 == 0)}
                if (h >> {bit} & 1) goto b{taken}; else goto b{otherwise};\n"""
        source += f"b{len(graph)}: return h ^ other; }}\n"
    calls = "".join(f"out[{64 * n} + i] = f{n}(i);" for n in range(len(graphs)))
    source += f"kernel void k(global uint* out) {{ uint i = get_global_id(0); {calls} }}"
    out = np.zeros((len(graphs), 64), np.uint32)
    device.run(source, (64,), None, out)
    assert out.tolist() == [[walk(graph, i) for i in range(64)] for graph in graphs]


def test_branches_that_nest_deeply(device):
    ladder = "".join(f"if (a[{n}] == i) out[i + {n}] = {n}; else " for n in range(60))
    source = f"""kernel void k(global const int* a, global int* out) {{
        int i = get_global_id(0); {ladder} out[0] = -1; }}"""
    out = np.zeros(120, np.int32)
    device.run(source, (60,), None, np.arange(60, dtype=np.int32), out)
    assert out[::2].tolist() == list(range(60))


@pytest.mark.parametrize("ending", ["", "barrier(CLK_GLOBAL_MEM_FENCE);"])
def test_a_lock_is_released_before_its_loop_is_left(device, ending):
    source = f"""kernel void k(volatile global int* lock, volatile global int* count) {{
        for (bool done = false; !done;)
          if (atomic_cmpxchg(lock, 0, 1) == 0) {{
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            count[get_group_id(0)] += 1;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
            done = true;
          }}
        {ending} }}"""
    count = np.zeros(2, np.int32)
    device.run(source, (64,), (32,), np.zeros(1, np.int32), count)
    assert count.tolist() == [32, 32]


def test_deep_groups(device):
    depth = min(256, device.device.max_work_item_sizes[2])
    source = "kernel void k(global int* out) { out[get_global_id(2)] = get_local_id(2) / 64; }"
    out = np.zeros(depth, np.int32)
    device.run(source, (1, 1, depth), (1, 1, depth), out)
    assert (out == np.arange(depth) // 64).all()


def test_the_bits_of_denormals_are_kept(device):
    source = """kernel void k(global const float* x, global uint4* out) {
        int i = get_global_id(0);
        uint bits = as_uint(x[i]);
        out[i] = (uint4)(bits ^ 0x80000000, bits & 0x7fffffff, (bits << 1) == 0, x[i] > 1); }"""
    bits = np.uint32([1, 0x807FFFFF, 0x80000000, 0x7F800001])
    out = np.zeros((4, 4), np.uint32)
    device.run(source, (4,), None, bits, out)
    assert (out.T[:3] == [bits ^ 0x80000000, bits & 0x7FFFFFFF, bits << 1 == 0]).all()


def test_fusing_does_not_allow_reordering(device):
    source = """kernel void k(global float* x) {
        int i = get_global_id(0);
        float product = x[i] * 2, sum = 0x1.8p23f - product;
        x[i] = 0x1.8p23f - sum; }"""
    x = np.float32([0.6, 1.4, -3.1])
    device.run(device.kernel(source, "-cl-mad-enable"), x.shape, None, x)
    assert x.tolist() == [1, 3, -6]


def test_fma_rounds_once(device):
    dice = np.random.default_rng(2)
    a, b = np.ldexp(dice.uniform(-2, 2, (2, 4096)), dice.integers(-30, 30, (2, 4096))).astype("f4")
    c = (-a * b * np.ldexp(1.0, dice.integers(-12, 12, 4096) * dice.integers(0, 2, 4096))).astype(
        "f4"
    )
    a[:5], b[:5], c[:5] = [0, np.inf, 3e38, 3e38, 2], [-1, 1, 2, 2, 3], [-0.0, 1, -3e38, 0, -6]
    with np.errstate(over="ignore"):
        want = (np.longdouble(a) * b + c).astype("f4")  # Its 64 digits hold the exact sum.
    source = """kernel void k(global float* a, global float* b, global float* c) {
        int i = get_global_id(0); a[i] = fma(a[i], b[i], c[i]); }"""
    device.run(source, a.shape, None, a, b, c)
    assert a.tobytes() == want.tobytes()


def test_local_memory_under_several_types(device):
    source = """kernel void k(global uint* out, local uint* more, local uchar* bytes) {
        local union { uint4 wide[4]; uint word[16]; uchar byte[64]; float real[16]; } u;
        int i = get_local_id(0);
        u.byte[i] = i;
        bytes[i] = 2 * i;
        if (i < 16) more[i] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < 16) atomic_add(&u.word[i], 1);
        atomic_add((out[0] == 1 ? u.word : more) + i % 16, bytes[63 - i]);
        barrier(CLK_LOCAL_MEM_FENCE);
        uint4 w = u.wide[i % 4];
        out[1 + i] = w.x + w.w + as_uint(u.real[i / 4]) + ((local ushort*)more)[i % 16 * 2]; }"""
    out = np.zeros(65, np.uint32)
    device.run(source, (64,), (64,), out, cl.LocalMemory(64), cl.LocalMemory(64))
    i = np.arange(64)
    words = i.astype(np.uint8).view(np.uint32) + 1
    more = (2 * (63 - i)).reshape(4, 16).sum(0)
    assert (out[1:] == words[i % 4 * 4] + words[i % 4 * 4 + 3] + words[i // 4] + more[i % 16]).all()


def test_pointers_that_are_kept_in_memory(device):
    source = """
        constant int low[] = {1, 2}, high[] = {30, 40};
        constant int* constant tables[] = {low, high + 1};
        kernel void k(global int* out) {
          local int shared[8];
          int i = get_global_id(0), own[2] = {0, 0};
          int* places[] = {out + 8 + i, shared + i, own + 1, 0};
          shared[i] = 0;
          int* place = places[i % 4];
          if (place) *place = *tables[i / 4];
          out[i] = shared[i] * 100 + own[1] * 10000 + (to_local(place) != 0); }"""
    out = np.zeros(16, np.int32)
    device.run(device.kernel(source, CL3), (8,), (8,), out)
    assert out.tolist() == [0, 101, 10000, 0, 0, 4001, 400000, 0, 1, 0, 0, 0, 40, 0, 0, 0]


@pytest.mark.parametrize("count", [3, 50, 200])
def test_struct_arguments_of_any_size(device, count):
    source = f"""typedef struct {{ short first; int all[{count}]; }} Many;
        kernel void k(char a, Many fixed, uchar b, Many indexed, global int* out) {{
          int i = get_global_id(0);
          out[i] = a + b + fixed.first + fixed.all[{count - 1}] + indexed.all[i]; }}"""
    many = np.arange(7, 8 + count, dtype=np.int32)
    out = np.zeros(count, np.int32)
    device.run(
        source, (count,), None, np.int8(-3), many.tobytes(), np.uint8(200), many.tobytes(), out
    )
    assert (out == 197 + 7 + many[-1] + many[1:]).all()


def test_smaller_groups_meet_at_barriers(device):
    source = """kernel void k(global int* out) {
        local int count;
        if (get_local_linear_id() == 0) count = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&count);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_linear_id()] =
            count * 100 + get_enqueued_local_size(1) * 10 + get_group_id(0); }"""
    out = np.zeros((5, 11), np.int32)
    device.run(device.kernel(source, CL3), (11, 5), (4, 3), out, offset=(2, 1))
    counts = np.outer([3, 3, 3, 2, 2], [4] * 8 + [3] * 3)
    assert (out == counts * 100 + 30 + np.arange(11) // 4).all()


def test_more_groups_than_a_dispatch_takes(device):
    out = np.zeros(70_000, np.uint32)
    source = "kernel void k(global uint* out) { out[get_group_id(1)] = get_global_id(1); }"
    device.run(source, (1, out.size), (1, 1), out)
    assert (out == np.arange(out.size)).all()


def test_a_load_that_no_work_item_makes_is_not_made(device):
    source = """kernel void k(global int* out, global const int* none, int n) {
        int i = get_global_id(0); out[i] = i > n ? none[get_group_id(0)] : 5; }"""
    out = np.zeros(16, np.int32)
    device.run(source, (16,), (8,), out, None, np.int32(100))
    assert (out == 5).all()


@pytest.mark.parametrize(("name", "ulps"), [("float", 3), ("double", 0)])
def test_quotients_and_roots_over_the_whole_range(device, name, ulps):
    if name == "double" and not device.device.double_fp_config:
        pytest.skip("the device has no doubles")
    info = np.finfo(np.float32 if name == "float" else np.float64)
    dice = np.random.default_rng(1)
    exponents = dice.integers(info.minexp, info.maxexp, (2, 8192))
    exponents[1, :512] = info.maxexp - 1
    x, y = np.ldexp(dice.uniform(1, 1.99, exponents.shape), exponents).astype(info.dtype)
    x[-6:], y[-6:] = [0, -0.0, np.inf, 1, 1, np.nan], [2, 2, 2, 0, np.inf, 1]
    with np.errstate(all="ignore"):
        wanted = x / y, np.sqrt(x)
    source = f"""kernel void k(global {name}* x, global {name}* y) {{
        int i = get_global_id(0); y[i] = x[i] / y[i]; x[i] = sqrt(x[i]); }}"""
    device.run(source, x.shape, None, x, y)
    for got, want in zip((y, x), wanted, strict=True):
        assert (np.isnan(got) == np.isnan(want)).all()
        counts = (np.abs(want) >= 2 * info.tiny) | (np.arange(x.size) >= x.size - 6) & ~np.isnan(
            want
        )
        bits = [each[counts].view(f"i{info.bits // 8}").astype(np.int64) for each in (got, want)]
        assert np.abs(bits[0] - bits[1]).max() <= ulps


def test_remainders_of_tiny_divisors_where_denormals_are_flushed(device):
    x, y = np.float32([-0.93427235]), np.float32([4.2403661e-38])
    want = np.fmod(x, y)
    source = """kernel void k(global float* x, global float* y) {
        int i = get_global_id(0); x[i] = fmod(x[i], y[i]); }"""
    device.run(device.kernel(source, "-cl-denorms-are-zero"), (1,), None, x, y)
    assert x[0] == want[0] != 0


def test_division_by_a_constant_zero(device):
    name = "double" if device.device.double_fp_config else "float"
    source = f"kernel void k(global float* x, float y) {{ *x = ({name})y / ({name})0; }}"
    x = np.zeros(1, np.float32)
    device.run(source, (1,), None, x, np.float32(-3))
    assert x[0] == -np.inf


@pytest.mark.parametrize(("name", "dtype"), [("ulong", np.uint64), ("long", np.int64)])
def test_related_long_divisions_stay_apart(device, name, dtype):
    source = """kernel void k(global const T *x, global T *out, T by) {
        T a = x[get_global_id(0)], b = a - get_local_id(0) - 32;
        T8 all = (T8)(a % 1000, b % 1000, a / 7, b / 7, a % by, b % by, a / by, b / -0x123456789);
        vstore8(all, get_global_id(0), out);
    }""".replace("T", name)
    rng = np.random.default_rng(1)
    x = rng.integers(-(2**62), 2**62, 64) >> rng.integers(0, 63, 64)
    out = np.zeros((64, 8), dtype)
    device.run(source, (64,), (16,), x, out, dtype(12))

    def typed(number):
        return number % 2**64 if name == "ulong" else number

    def quotient(a, b):
        return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)

    for i, row in enumerate(out.tolist()):
        a, b = typed(int(x[i])), typed(int(x[i]) - i % 16 - 32)
        rests = [n - quotient(n, by) * by for by in (1000, 12) for n in (a, b)]
        expected = [*rests[:2], quotient(a, 7), quotient(b, 7), *rests[2:], quotient(a, 12)]
        assert row == [*expected, quotient(b, typed(-0x123456789))]
