"""Cases at the edges of what the vectoriser assumes. The random kernels cover the breadth."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

N = 203  # Whole steps, a whole vector and a ragged end, at every width.
IDS = np.arange(N, dtype=np.int64)
TABLE = (np.arange(1024, dtype=np.int32) * 7919) ^ 0x55


def wrap(values, dtype):
    return np.asarray(values).astype(dtype).astype(np.int64)


INDICES = {
    "clamp(i - 5, 0, a)": np.clip(IDS - 5, 0, 100),
    "abs(i - 70)": abs(IDS - 70),
    "i < a ? i : 2 * a - i + 9": np.where(IDS < 100, IDS, 209 - IDS),
    "(i + 37) % a": (IDS + 37) % 100,
    "(i - 50) % a + a": np.fmod(IDS - 50, 100) + 100,
    "(i - 50) / 32 + 2": np.trunc((IDS - 50) / 32).astype(int) + 2,
    "(i + 3) / a": (IDS + 3) // 100,
    "(i + 7) & 63": (IDS + 7) & 63,
    "(i + 7) & ~31": (IDS + 7) & ~31,
    "i ^ (a - 36)": IDS ^ 64,
    "i ^ (a - 98)": IDS ^ 2,
    "(4 * i + 2) >> 1": 2 * IDS + 1,
    "(uchar)(i + a)": wrap(IDS + 100, np.uint8),
    "(char)(i + a) + 128": wrap(IDS + 100, np.int8) + 128,
    "((uint)i - a) % 1000u": wrap(IDS - 100, np.uint32) % 1000,
    "min((uint)i - a, 900u)": np.minimum(wrap(IDS - 100, np.uint32), 900),
    "800 - 3 * i": 800 - 3 * IDS,
    "999 - i": 999 - IDS,
    "i - 9 < 0 ? 9 - i : i - 9": abs(IDS - 9),
    "(i % 4 + a) * 9 + i / 4 * (a - 99)": (IDS % 4 + 100) * 9 + IDS // 4,
    "((uint)i * i % 7u + 4294967295u) * 2u + 2u": IDS * IDS % 7 * 2,
}


@pytest.mark.parametrize("index", INDICES)
def test_index_that_is_only_mostly_affine(device, index):
    """Before the first store the fast form gives up; after it, it needs its own slow path."""
    out = np.zeros(2 * N, np.int32)
    source = f"""
        kernel void k(global int *out, global const int *table, int a, int b) {{
            int i = get_global_id(0);
            out[i] = table[{index}];
            a = b;
            out[{N} + i] = table[{index}];
        }}"""
    device.run(source, (N,), None, out, TABLE.copy(), np.int32(100), np.int32(100))
    assert_array_equal(out, np.tile(TABLE[INDICES[index]], 2))


@pytest.mark.parametrize("kind, shift", [("int", 2**31 - 1), ("uint", 2**32 - 1)])
def test_index_overflows_only_in_idle_lanes(device, kind, shift):
    out = np.zeros(N, np.int32)
    source = f"""
        kernel void k(global int *out, global const int *table, {kind} big, long back) {{
            {kind} i = get_global_id(0);
            out[i] = -1;
            if (i >= 3)
                out[i] = (table + back)[big - i + 3];
        }}"""
    big = np.dtype(kind + "32").type(shift)
    device.run(source, (N,), None, out, TABLE.copy(), big, np.int64(500 - shift))
    assert_array_equal(out, np.where(IDS >= 3, TABLE[503 - IDS], -1))


@pytest.mark.parametrize("kind", ["char", "ushort", "int", "uint", "long"])
def test_division_is_exact_and_never_traps(device, kind):
    dtype = {"char": "i1", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8"}[kind]
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = [v for v in (low, low + 1, -7, -1, 0, 1, 2, 3, high // 2, high - 1, high) if v >= low]
    pairs = [(a, b) for a in edges for b in edges]
    left, right = (np.array(side, dtype) for side in zip(*pairs, strict=True))
    source = f"""
        kernel void k(global {kind} *a, global {kind} *b) {{
            size_t i = get_global_id(0);
            {kind} x = a[i], y = b[i];
            a[i] = x / y;
            b[i] = x % y;
        }}"""
    device.run(source, (len(pairs),), None, left, right)
    for (a, b), quotient, remainder in zip(pairs, left, right, strict=True):
        if b != 0 and (a, b) != (low, -1):
            want = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
            assert (quotient, remainder) == (want, a - want * b), (a, b)


def test_combined_atomic_hands_out_each_ticket_once(device):
    counter, tickets = np.zeros(1, np.int32), np.full(N, -1, np.int32)
    source = """
        kernel void k(global int *counter, global int *tickets) {
            int i = get_global_id(0);
            if (i % 3 != 1)
                tickets[i] = atomic_add(counter, 1 + i % 5);
        }"""
    device.run(source, (N,), None, counter, tickets)
    takers = sorted(IDS[IDS % 3 != 1], key=lambda i: tickets[i])
    ends = np.cumsum([1 + i % 5 for i in takers])
    assert_array_equal(tickets[takers], [0, *ends[:-1]])
    assert counter[0] == ends[-1]


def test_early_return_does_not_hold_up_a_barrier(device):
    """Undefined by the specification, but common, and harmless on GPUs."""
    out = np.zeros(256, np.int32)
    source = """
        kernel void k(global int *out, int n) {
            local int shared[64];
            int i = get_global_id(0), me = get_local_id(0), sum = 0;
            if (i >= n || i == 64)
                return;
            for (int round = 1; round <= 3; ++round) {
                shared[me] = i * round;
                barrier(CLK_LOCAL_MEM_FENCE);
                sum += shared[1] + i;
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            out[i] = sum;
        }"""
    device.run(source, (256,), (64,), out, np.int32(N))
    i = np.arange(256)
    assert_array_equal(out, np.where((i < N) & (i != 64), 6 * (i // 64 * 64 + 1) + 3 * i, 0))


def test_private_array_larger_than_any_stack(device):
    count = 3 << 20
    out = np.zeros(3, np.uint32)
    source = f"""
        kernel void k(global uint *out, uint step) {{
            uint big[{count}], me = get_global_id(0);
            for (uint i = 0; i < {count}; i += step)
                big[i] = i + me;
            out[me] = big[me * step] + big[{count} - step];
        }}"""
    device.run(source, (3,), None, out, np.uint32(1024))
    me = np.arange(3)
    assert_array_equal(out, me * 1024 + me + count - 1024 + me)


@pytest.mark.parametrize("size", [(150, 130), (1, 20000), (3, 2, 3000)])
def test_lanes_along_another_dimension(device, size):
    out = np.zeros(size, np.int32)
    source = """
        kernel void k(global int *out) {
            int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
            out[(x * get_global_size(1) + y) * get_global_size(2) + z] = x + 7 * y + 50 * z;
        }"""
    device.run(source, size, None, out)
    assert_array_equal(out, np.tensordot((1, 7, 50)[: len(size)], np.indices(size), 1))


@pytest.mark.parametrize("length", [1, 3, 37])
@pytest.mark.parametrize("body", ["row[j] = 3 * row[j] + j", "row[j] = sum += row[j]"])
def test_each_work_item_walks_its_own_row(device, body, length):
    rows = 17001  # Too many for a draft.
    data = np.arange(rows * length, dtype=np.int32).reshape(rows, length)
    want = data.cumsum(axis=1) if "sum" in body else 3 * data + np.arange(length)
    source = f"""
        kernel void k(global int *data, int length) {{
            global int *row = data + get_global_id(0) * length;
            int sum = 0;
            for (int j = 0; j < length; ++j)
                {body};
        }}"""
    device.run(source, (rows,), None, data, np.int32(length))
    assert_array_equal(data, want)


@pytest.mark.parametrize("limit", [-5, 0, 1, 9, 64, 1000])
@pytest.mark.parametrize("relation", ["<", "<=", "=="])
def test_shortened_row_leaves_nobody_out(device, relation, limit):
    out = np.zeros(128, np.int32)
    source = f"""
        kernel void k(global int *out, int limit) {{
            for (int round = 0; round < limit % 3 + 3; ++round) {{
                barrier(CLK_GLOBAL_MEM_FENCE);
                if ((int)get_local_id(0) {relation} limit + round)
                    out[get_global_id(0)] += 1;
            }}
        }}"""
    device.run(source, (128,), (64,), out, np.int32(limit))
    holds = {"<": np.less, "<=": np.less_equal, "==": np.equal}[relation]
    rounds = range(int(np.fmod(limit, 3)) + 3)
    assert_array_equal(out, sum(holds(np.arange(128) % 64, limit + r) for r in rounds))


def test_merged_load_stays_behind_a_merged_store(device):
    count = 17001
    out, rows = np.zeros(count, np.int32), np.zeros((count, 4), np.int32)
    source = """
        kernel void k(global int *out, global int (*rows)[4], global const int *same) {
            int i = get_global_id(0), j = same[i];
            rows[i][0] = i + 1000;
            rows[i][1] = rows[j][2];
            out[i] = rows[j][0];
        }"""
    device.run(source, (count,), None, out, rows, np.arange(count, dtype=np.int32))
    assert_array_equal(out, np.arange(count) + 1000)


def test_atomic_load_is_not_shared_across_a_barrier(device):
    """The first region is too scattered for as many vectors as the second takes."""
    count = 64 * 300
    out, scratch = np.zeros(count, np.int32), np.zeros(3 * count, np.int32)
    source = """
        kernel void k(global int *out, global atomic_int *counter, global int *tickets) {
            int i = get_global_id(0), ticket = atomic_fetch_add(counter, 1);
            int seen = atomic_load(counter);
            tickets[get_global_size(0) + (i & 8) * 100 + i] = 0;
            tickets[i] = ticket;
            barrier(CLK_GLOBAL_MEM_FENCE);
            out[i] = seen - tickets[i];
        }"""
    kernel = device.kernel(source, "-cl-std=CL3.0")
    device.run(kernel, (count,), (64,), out, np.zeros(1, np.int32), scratch)
    assert out.min() >= 1


@pytest.mark.parametrize("exit_at, want", [(8, 102), (16, 198), (24, 302)])
def test_uniform_loop_keeps_the_value_of_the_exit_taken(device, exit_at, want):
    count = 17001
    out, flags = np.zeros(count, np.int32), np.zeros(32, np.int32)
    flags[0], flags[exit_at + 2] = 1, 7
    source = """
        kernel void k(global int *out, global int *side, global const int *flags, int n) {
            int me = get_global_id(0), result;
            for (int i = 0;; ++i) {
                if (flags[i] == 1) {
                    if (side[me] > i)
                        side[me] += i;
                } else if (flags[i + 8]) { result = 100 + i; break; }
                if (flags[i + 16] == n) { result = 200 - i; break; }
                if (flags[i + 24] == n) { result = 300 ^ i; break; }
                out[me] = i;
            }
            out[me] = result;
        }"""
    device.run(source, (count,), None, out, np.arange(count, dtype=np.int32), flags, np.int32(7))
    assert_array_equal(out, want)


@pytest.mark.parametrize("kind, dtype", [("uint", np.uint32), ("ulong", np.uint64)])
def test_serial_instruction_that_no_lane_reaches(device, kind, dtype):
    out = np.zeros(2 * N, dtype)
    source = f"""
        kernel void k(global {kind} *out, global const {kind} *in) {{
            int i = get_global_id(0);
            {kind} x = in[i], y = in[i + {N}], product;
            out[i + {N}] = y;
            if (x > 1000) {{
                x = __builtin_mul_overflow(x, y, &product) ? y : product ^ x;
                x *= x;
            }}
            out[i] = x;
        }}"""
    device.run(source, (N,), None, out, np.arange(2 * N, dtype=dtype))
    assert_array_equal(out, np.arange(2 * N))


def test_pointer_counts_down_past_a_private_array(device):
    out = np.zeros(N, np.int32)
    source = """
        kernel void k(global int *out, int n) {
            int me = get_global_id(0), digits[100], sum = 0, rounds = 0;
            for (int i = 0; i < n; ++i)
                digits[i] = me + i;
            for (int *p = digits + n - 1; p >= digits && rounds++ < 5; --p)
                sum = 3 * sum + *p;
            out[me] = sum;
        }"""
    device.run(source, (N,), None, out, np.int32(3))
    assert_array_equal(out, 13 * IDS + 21)


def test_private_variable_with_a_large_alignment(device):
    addresses = np.ones(N, np.uint64)
    source = """
        kernel void k(global ulong *addresses) {
            int page[4] __attribute__((aligned(4096)));
            addresses[get_global_id(0)] = (ulong)page;
        }"""
    device.run(source, (N,), None, addresses)
    assert_array_equal(addresses % 4096, 0)


def test_load_for_one_work_item_is_not_shared_across_a_barrier(device):
    """The optimiser makes the load for everyone, and later ones see the overwritten value."""
    out = np.zeros(1, np.int32)
    source = """
        kernel void k(global int *out, global const int *in) {
            local int shared[64];
            int me = get_local_id(0), first = 0;
            shared[me] = in[me];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me == 0)
                first = shared[0];
            shared[me] = 99;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me == 0)
                *out = first + shared[5];
        }"""
    device.run(source, (64,), (64,), out, np.full(64, 7, np.int32))
    assert out[0] == 106


def test_stride_across_a_barrier_ignores_an_unused_lane_0(device):
    """The first region stays scalar, and computes an address for work-item 0 that it never uses."""
    count = 64 * 300
    out, links = np.zeros(count, np.int32), np.array([0] * 64 + [-3], np.int32)
    source = """
        kernel void k(global int *out, global const int *table, global const int *links,
                      global int *marks, int rounds) {
            int me = get_local_id(0), j = me + links[64];
            for (int e = links[me]; e > 0; e = links[e] - 1)
                marks[links[links[e]]] = 1;
            for (int round = 0; round < rounds; ++round) {
                barrier(CLK_GLOBAL_MEM_FENCE);
                if (j >= 0)
                    out[get_global_id(0)] += table[j];
            }
        }"""
    device.run(
        source, (count,), (64,), out, TABLE.copy(), links, np.zeros(1, np.int32), np.int32(2)
    )
    assert_array_equal(out, np.tile([0, 0, 0, *(2 * TABLE[:61])], 300))


def test_branch_with_both_edges_into_an_irreducible_cycle(device):
    out = np.zeros(N, np.uint32)
    source = """
        kernel void k(global uint *out, uint late) {
            uint me = get_global_id(0), h = me, again = 0, fuel = 0;
            if (me >= late) goto third;
        first:
            h = h * 31 + 48;
            if (h % 7 == 0) goto third;
        second:
            h = h * 31 + 5;
            if (++fuel > 50) return;
            if (again < 1 && (h & 5) != 0) { again++; goto first; }
        third:
            h = h * 31 + 64;
            if (again < 1 && (h & 2) != 0) { again++; goto second; }
            out[me] = h;
        }"""

    def run(h):
        label, again = "third" if h >= 150 else "first", False
        while label:
            h = (h * 31 + {"first": 48, "second": 5, "third": 64}[label]) % 2**32
            if label == "first":
                label = "third" if h % 7 == 0 else "second"
            elif not again and h & (5 if label == "second" else 2):
                label, again = "first" if label == "second" else "second", True
            else:
                label = "third" if label == "second" else None
        return h

    device.run(source, (N,), None, out, np.uint32(150))
    assert_array_equal(out, [run(me) for me in range(N)])


def test_host_memory_that_is_less_aligned_than_its_vectors(device):
    raw = np.zeros(16 * N + 64, np.float32)
    data = raw[-raw.ctypes.data % 128 // 4 + 1 :][: 16 * N]
    buffer = device.cl.Buffer(device.context, device.cl.mem_flags.USE_HOST_PTR, hostbuf=data)
    device.run("kernel void k(global float16 *p) { p[get_global_id(0)] += 1; }", (N,), None, buffer)
    assert_array_equal(data, 1)


@pytest.mark.parametrize("group", [None, (8, 8), (16, 2), (4, 6)])
def test_rows_that_run_in_step_part_at_the_edges(device, group):
    rows, columns, depth = 43, 75, 9
    left = np.arange(rows * depth, dtype=np.int32).reshape(rows, depth) % 17
    right = np.arange(depth * columns, dtype=np.int32).reshape(depth, columns) % 13
    out = np.full((rows + 1, columns), -1, np.int32)
    ids, size = "get_global_id({0})", ""
    if group is not None:
        size = f"__attribute__((reqd_work_group_size({group[0]}, {group[1]}, 1)))"
        ids = "get_group_id({0}) * get_local_size({0}) + get_local_id({0})"
    source = f"""
        kernel {size}
        void k(global int *out, global const int *a, global const int *b, int depth) {{
            int x = {ids.format(0)}, y = {ids.format(1)};
            if (x >= {columns} || y >= {rows}) return;
            int sum = 0;
            for (int i = 0; i < depth; ++i) sum += a[y * depth + i] * b[i * {columns} + x];
            out[y * {columns} + x] = sum;
        }}"""
    device.run(source, (400, 48), group, out, left, right, np.int32(depth))
    assert_array_equal(out[:rows], left @ right)
    assert (out[rows] == -1).all()


@pytest.mark.parametrize("group", [(1, 1), (2, 1), (3, 1), (1, 4), (2, 2)])
def test_tiny_groups_that_share_a_vector_keep_their_ids(device, group):
    width, height = 6 * 1501, 4
    out = np.zeros((height, width, 4), np.int32)
    source = """
        kernel void k(global int4 *out) {
            size_t x = get_global_id(0) - 5, y = get_global_id(1) - 7;
            out[y * get_global_size(0) + x] =
                (int4)(get_group_id(0), get_local_id(0), get_group_id(1), get_local_id(1));
        }"""
    device.run(source, (width, height), group, out, offset=(5, 7))
    y, x = np.indices((height, width))
    assert_array_equal(out, np.stack([*divmod(x, group[0]), *divmod(y, group[1])], axis=-1))


def test_three_byte_pixels_leave_the_fourth_byte_alone(device):
    pixels = (np.arange(3 * 66) * 7 % 251).astype(np.uint8)
    out = np.zeros((64, 4), np.uint8)
    source = """
        kernel void k(global uchar4 *out, global const uchar *in) {
            local uchar tile[66][4];
            int i = get_local_id(0);
            tile[i][3] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            vstore3(vload3(i, in), 0, tile[i]);
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i < 63)
                out[i] = (uchar4)(vload3(0, tile[i]) + vload3(0, tile[i + 1]), tile[i][3]);
        }"""
    device.run(source, (64,), (64,), out, pixels)
    rows = pixels.reshape(-1, 3)
    assert_array_equal(out[:63, :3], rows[:63] + rows[1:64])
    assert_array_equal(out[:63, 3], np.arange(63))


def test_interleaved_work_items_branch_on_their_own(device):
    count, rounds = 20_003, 5
    data = np.arange(count * 16, dtype=np.uint32).reshape(count, 16)
    want = data.copy()
    for _ in range(rounds):
        want = want * np.uint32(2654435761) + np.uint32(1)
        picked = want[:, 3] % 3 == 0
        want[picked] ^= np.uint32(1000) // (want[picked, :1] % 7 + 1)
    steps = "v = v * 2654435761u + 1;" + "v = rotate(v, (uint16)16);" * 600
    source = f"""
        kernel void k(global uint16 *data, int rounds) {{
            uint16 v = data[get_global_id(0)];
            for (int i = 0; i < rounds; ++i) {{
                {steps}
                if (v.s3 % 3 == 0) v ^= 1000 / (v.s0 % 7 + 1);
            }}
            data[get_global_id(0)] = v;
        }}"""
    device.run(source, (count,), None, data, np.int32(rounds))
    assert_array_equal(data, want)


def test_transposition_of_stacked_rows(device):
    rows, columns = 150, 131
    source = f"""
        kernel void k(global int *out, global const int *in) {{
            int x = get_global_id(0), y = get_global_id(1);
            if (x < {columns} && y < {rows}) out[x * {rows} + y] = in[y * {columns} + x];
        }}"""
    data = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)
    out = np.zeros((columns, rows), np.int32)
    device.run(source, (columns + 9, rows + 3), None, out, data)
    assert_array_equal(out, data.T)


@pytest.mark.cpu
def test_rsqrt_mends_only_its_unusual_lanes(tenon, tmp_path):
    flags = Path("/proc/cpuinfo").read_text().split()
    if "avx2" not in flags:
        pytest.skip("rsqrt is only refined from its estimate with AVX2 or AVX-512")
    unusual = [0.0, -0.0, np.inf, -np.inf, np.nan, -1.0, 1e-45, -1e-45, 1e-38, 3.4e38]
    usual = np.geomspace(1e-37, 1e38, 40_000).astype(np.float32)
    mixed = usual.copy()
    mixed[::7] = np.resize(unusual, mixed[::7].size)
    with np.errstate(all="ignore"):
        want = (1 / np.sqrt(mixed.astype(np.float64))).astype(np.float32)
    source = "kernel void k(global float *x) { x[get_global_id(0)] = rsqrt(x[get_global_id(0)]); }"
    (tmp_path / "k.cl").write_text(source)
    np.save(tmp_path / "x.npy", np.concatenate([usual, mixed]))
    launch = ["--global", str(2 * usual.size), "x=x.npy", "--save", "x=y.npy"]
    for cpu in ["haswell"] + ["skylake-avx512"] * ("avx512vl" in flags):
        tenon("run", "k.cl", *launch, env={"TENON_CPU": cpu})
        of_usual, of_mixed = np.load(tmp_path / "y.npy").reshape(2, -1)
        np.testing.assert_allclose(of_mixed, want, rtol=2**-23)
        assert_array_equal(of_mixed[mixed == usual], of_usual[mixed == usual])


@pytest.mark.cpu
def test_denormals_are_flushed_only_on_request(device):
    source = "kernel void k(global float *x) { x[get_global_id(0)] *= 0.5f; }"
    for options, want in (("", 2.0**-131), ("-cl-denorms-are-zero", 0), ("", 2.0**-131)):
        values = np.full(N, 2.0**-130, np.float32)
        device.run(device.kernel(source, options), (N,), None, values)
        assert (values == want).all()


def test_many_barriers_in_a_loop(device):
    step = "t[i] = x; barrier(CLK_LOCAL_MEM_FENCE); x += t[i ^ {}]; barrier(CLK_LOCAL_MEM_FENCE);"
    source = f"""
        kernel void k(global uint *out, int rounds) {{
            local uint t[16];
            uint i = get_local_id(0), x = out[i];
            while (rounds--) {{ {"".join(map(step.format, range(10)))} x ^= i; }}
            out[i] = x;
        }}"""
    ids = np.arange(16, dtype=np.uint32)
    out, want = ids * ids, ids * ids
    for _ in range(2):
        for partner in range(10):
            want = want + want[ids ^ partner]
        want ^= ids
    device.run(source, (16,), (16,), out, np.int32(2))
    assert_array_equal(out, want)


@pytest.mark.cpu
@pytest.mark.parametrize("group", [1, 16])
@pytest.mark.parametrize(
    "acquire",
    [
        "while (atomic_cmpxchg(lock, 0, 1) != 0);",
        "do while (*lock); while (atomic_xchg(lock, 1));",
        "for (int mine = atomic_inc(lock + 1); atomic_add(lock + 2, 0) != mine;);",
    ],
)
def test_work_items_can_wait_for_a_lock(device, acquire, group):
    source = f"""
        kernel void k(volatile global int *lock) {{
            {acquire}
            lock[3] += get_group_id(0) * {group} + get_local_id(0);
            atomic_inc(lock + 2);
            atomic_xchg(lock, 0);
        }}"""
    words = np.zeros(4, np.int32)
    device.run(source, (64,), (group,), words)
    assert words[3] == sum(range(64))


@pytest.mark.cpu
def test_idle_lanes_do_not_outweigh_nans(device):
    source = """
        kernel void k(global float2 *x) {
            float v = x[get_local_id(0)].x;
            x[get_local_id(0)] = (float2)(sub_group_reduce_max(v), sub_group_scan_inclusive_min(v));
        }"""
    values = np.full((4, 2), np.nan, np.float32)
    device.run(device.kernel(source, "-cl-std=CL3.0"), (4,), (4,), values)
    assert np.isnan(values).all()
