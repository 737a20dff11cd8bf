"""The sub-group and work-group functions, in groups whose last sub-group is short."""

import numpy as np
import pytest

from expressions import NAMES, REALS, TYPES, preamble, random_bits, require

GROUP = (5, 5, 3)
ITEMS = 75
COUNT = 2 * ITEMS

OPERATIONS = {
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "logical_and": np.logical_and,
    "logical_or": np.logical_or,
    "logical_xor": np.logical_xor,
}


def evaluate(device, x, expressions, active=None, group=GROUP):
    """Each expression's value for each work-item, in the order of linear local ids, as an `x`.

    Where `active` is false a work-item takes no part, and its results are 0.
    """
    name = NAMES[x.dtype]
    stores = "".join(f"out[{row * len(x)} + i] = {text};\n" for row, text in enumerate(expressions))
    source = f"""typedef {name} T; typedef {name}3 T3; typedef {name}4 T4;
      kernel void k(global T* in, global int* active, global T* out) {{
        const size_t i = get_group_id(0) * {np.prod(group)} + get_local_linear_id();
        const uint lane = get_sub_group_local_id();
        const T x = in[i];
        if ({"true" if active is None else "active[i]"}) {{ {stores} }}
      }}"""
    out = np.zeros((len(expressions), len(x)), x.dtype)
    flags = np.ones(len(x), np.int32) if active is None else active.astype(np.int32)
    kernel = device.kernel(preamble(device) + source, "-cl-std=CL3.0")
    device.run(kernel, (len(x) // np.prod(group) * group[0], *group[1:]), group, x, flags, out)
    return dict(zip(expressions, out, strict=True))


@pytest.fixture(scope="module")
def size(device):
    require(device, "cl_khr_subgroup_extended_types")
    (sizes,) = evaluate(device, np.zeros(COUNT, np.int32), ["get_max_sub_group_size()"]).values()
    return int(sizes[0])


def runs(length, count=COUNT, items=ITEMS):
    """The indices of each run of `length` work-items."""
    for first in range(0, count, items):
        for start in range(first, first + items, length):
            yield np.arange(start, min(start + length, first + items))


def check(device, x, cases, active=None, group=GROUP):
    """`cases` maps an expression to the length of its runs, and a function of a run's values."""
    results = evaluate(device, x, cases, active, group)
    for expression, (length, function) in cases.items():
        expected = np.ma.zeros(len(x), x.dtype)
        for run in runs(length, len(x), np.prod(group)):
            members = run if active is None else run[active[run]]
            if len(members):
                expected[members] = function(x[members], members - run[0])
        assert (results[expression] == expected).filled(True).all(), expression


def identity(operation, dtype):
    if operation in ("min", "max"):
        is_real = dtype.kind == "f"
        low, high = (-np.inf, np.inf) if is_real else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return high if operation == "min" else low
    return np.array(OPERATIONS[operation].identity).astype(dtype)


def arithmetic(prefix, operations, length):
    def inclusive(operation):
        return lambda x, _: OPERATIONS[operation].accumulate(x).astype(x.dtype)

    def exclusive(operation):
        def scan(x, lanes):
            first = np.array([identity(operation, x.dtype)], x.dtype)
            return np.concatenate([first, inclusive(operation)(x, lanes)[:-1]])

        return scan

    cases = {}
    for name in operations:
        cases[f"{prefix}_reduce_{name}(x)"] = length, lambda x, n, o=name: inclusive(o)(x, n)[-1]
        cases[f"{prefix}_scan_inclusive_{name}(x)"] = length, inclusive(name)
        cases[f"{prefix}_scan_exclusive_{name}(x)"] = length, exclusive(name)
    return cases


def values(rng, name, count=COUNT):
    """Real ones are such that no order of sums or products rounds."""
    if name in REALS:
        return rng.choice([-1, 1, 2, -0.5], count, p=[0.4, 0.4, 0.1, 0.1]).astype(TYPES[name])
    return random_bits(rng, name, count)


def test_queries(device, size):
    cases = {
        "get_sub_group_local_id()": (size, lambda x, lanes: lanes),
        "get_sub_group_size()": (size, lambda x, lanes: len(lanes)),
        "get_sub_group_id()": (ITEMS, lambda x, ids: ids // size),
        "get_num_sub_groups()": (ITEMS, lambda x, ids: -(-ITEMS // size)),
        "get_enqueued_num_sub_groups()": (ITEMS, lambda x, ids: -(-ITEMS // size)),
    }
    check(device, np.zeros(COUNT, np.uint32), cases)


def test_arithmetic_among_the_active(device, size, number, rng):
    require(device, "cl_khr_subgroup_non_uniform_arithmetic")
    names = list(OPERATIONS)[: 4 if number in REALS else 10 if number == "int" else 7]
    cases = arithmetic("sub_group_non_uniform", names, size)
    for name, cluster in zip(names, [4, 2, 1, 4] * 3, strict=False):
        _, function = cases[f"sub_group_non_uniform_reduce_{name}(x)"]
        cases[f"sub_group_clustered_reduce_{name}(x, {cluster})"] = cluster, function
    x = values(rng, number)
    x[rng.random(COUNT) < 0.1 * (number == "int")] = 0
    check(device, x, cases, rng.random(COUNT) < 0.7)


def picked(choose):
    def pick(x, lanes):
        chosen = np.broadcast_to(choose(lanes), lanes.shape)
        return np.ma.array(x[chosen % len(x)], mask=(chosen < 0) | (chosen >= len(x)))

    return pick


@pytest.mark.parametrize("number", ["char", "half", "uint", "double"], indirect=True)
def test_moves(device, size, number, rng):
    require(device, "cl_khr_subgroup_rotate")
    moves = {
        "sub_group_broadcast(x, 2)": lambda lanes: 2,
        "sub_group_broadcast((T3)(0, 0, x), 1).z": lambda lanes: 1,
        "sub_group_broadcast((T4)(0, x, 0, 0), 3).y": lambda lanes: 3,
        "sub_group_shuffle(x, lane / 2)": lambda lanes: lanes // 2,
        "sub_group_shuffle_xor(x, 3u)": lambda lanes: lanes ^ 3,
        "sub_group_shuffle_up(x, 2u)": lambda lanes: lanes - 2,
        "sub_group_shuffle_down(x, 1u)": lambda lanes: lanes + 1,
        "sub_group_rotate(x, -3)": lambda lanes: (lanes - 3) % size,
        "sub_group_clustered_rotate(x, 3, 4)": lambda lanes: lanes // 4 * 4 + (lanes + 3) % 4,
    }
    cases = {text: (size, picked(choose)) for text, choose in moves.items()}
    cases |= arithmetic("sub_group", ["min"], size)
    check(device, rng.permutation(COUNT).astype(TYPES[number]), cases)


def test_votes_and_ballots(device, size, rng):
    require(device, "cl_khr_subgroup_ballot")
    every = 2**size - 1

    def bits(x, lanes):
        return (x % 2 << lanes).sum()

    functions = {
        "sub_group_elect()": lambda x, lanes: lanes == lanes[0],
        "sub_group_non_uniform_all(x)": lambda x, _: x.all(),
        "sub_group_non_uniform_any(x == 0)": lambda x, _: not x.all(),
        "sub_group_non_uniform_all_equal(x < 15)": lambda x, _: len(set(x < 15)) == 1,
        "sub_group_non_uniform_all_equal(x ? 0.0f : -0.0f)": lambda x, _: 1,
        "sub_group_broadcast_first(x)": lambda x, _: x[0],
        "sub_group_ballot(x % 2).x": bits,
        "any(sub_group_ballot(1).yzw != 0)": lambda x, _: 0,
        "sub_group_inverse_ballot(6)": lambda x, lanes: np.isin(lanes, [1, 2]),
        "sub_group_ballot_bit_extract(x, 2)": lambda x, _: x >> 2 & 1,
        "sub_group_ballot_bit_count(~0u)": lambda x, _: size,
        "sub_group_ballot_inclusive_scan(sub_group_ballot(x % 2))": lambda x, _: (x % 2).cumsum(),
        "sub_group_ballot_exclusive_scan(~0u)": lambda x, lanes: lanes,
        "sub_group_ballot_find_lsb(sub_group_ballot(1))": lambda x, lanes: lanes[0],
        "sub_group_ballot_find_msb(sub_group_ballot(1))": lambda x, lanes: lanes[-1],
        "sub_group_ballot_find_msb(~0u)": lambda x, _: size - 1,
        "get_sub_group_eq_mask().x": lambda x, lanes: 1 << lanes,
        "get_sub_group_lt_mask().x": lambda x, lanes: (1 << lanes) - 1,
        "get_sub_group_le_mask().x": lambda x, lanes: (2 << lanes) - 1,
        "get_sub_group_gt_mask().x": lambda x, lanes: every + 1 - (2 << lanes),
        "get_sub_group_ge_mask().x": lambda x, lanes: every + 1 - (1 << lanes),
    }
    cases = {text: (size, function) for text, function in functions.items()}
    x = rng.integers(0, 16, COUNT).astype(np.uint32)
    check(device, x, cases, rng.random(COUNT) < 0.7)


def test_intel_functions(device, size, rng):
    require(device, "cl_intel_subgroups")
    source = """kernel void k(global uint* in, global ushort* out) {
        const uint2 pair = intel_sub_group_block_read2(in);
        const uint4 moved = (uint4)(intel_sub_group_shuffle_down(pair.x, pair.y, 3),
                                    intel_sub_group_shuffle_up(pair.x, pair.y, 2),
                                    intel_sub_group_shuffle_xor(pair, 1));
        intel_sub_group_block_write_us4(out, convert_ushort4(moved));
    }"""
    x, out = rng.permutation(2 * size).astype(np.uint32), np.zeros(4 * size, np.uint16)
    device.run(source, (size,), (size,), x, out)
    assert out.tolist() == [*x[3 : 3 + size], *x[size - 2 : -2], *x[np.arange(2 * size) ^ 1]]


@pytest.mark.parametrize(
    ("number", "group"),
    [("int", GROUP), ("ulong", (3,)), ("half", GROUP), ("float", None), ("double", (1, 64))],
    indirect=["number"],
)
def test_work_group_functions(device, size, number, group, rng):
    # More sub-groups than one of them has lanes, where the device allows it.
    group = group or (min(size * size + size + 1, device.device.max_work_group_size // 2),)
    items = int(np.prod(group))
    last = ", ".join(str(extent - 1) for extent in group)
    cases = arithmetic("work_group", ["add", "min", "max"], items) | {
        f"work_group_broadcast(x, {last})": (items, lambda x, _: x[-1]),
        "work_group_all(x != 4 ? 2 : 0)": (items, lambda x, _: 4 not in x),
        "work_group_any(x == 4 ? 2 : 0)": (items, lambda x, _: 4 in x),
    }
    x = values(rng, number, 2 * items)
    x[items - 2] = 4
    check(device, x, cases, group=group)
