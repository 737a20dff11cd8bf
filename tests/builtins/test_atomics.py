import numpy as np
import pytest

from expressions import TYPES, random_bits, require

WORDS = ["int", "uint", "long", "ulong"]
ITEMS, GROUP = 4800, 48
OPERATIONS = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
PRAGMAS = """
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
"""
CALLS = {
    "atom": ("CL1.2", "{}", "atom_{}({}, value)"),
    "atomic": ("CL1.2", "{}", "atomic_{}({}, value)"),
    "c11": ("CL3.0", "atomic_{}", "atomic_fetch_{}({}, value)"),
    "explicit": (
        "CL3.0",
        "atomic_{}",
        "atomic_fetch_{}_explicit({}, value, memory_order_relaxed, memory_scope_device)",
    ),
}


def require_atomics(device, name):
    if name == "half":
        require(device, "__opencl_c_ext_fp16_global_atomic_load_store")
    elif name in ("long", "ulong", "double"):
        require(device, "cl_khr_int64_extended_atomics")


def check_updates(device, name, style, operations, values):
    """Each operation on global cells that all groups share, and on a local cell of each group."""
    require_atomics(device, name)
    standard, atomic, call = CALLS[style]
    count, cells = len(operations), 600
    updates = "".join(
        call.format(operation, f"({space} {atomic.format(name)}*){address}") + ";\n"
        for row, operation in enumerate(operations)
        for space, address in [
            ("global", f"totals + {row * cells} + i % {cells}"),
            ("local", f"own + {row}"),
        ]
    )
    source = f"""kernel void k(global {name}* values, global {name}* totals,
                               global {name}* groups) {{
      local {name} own[{count}];
      size_t i = get_global_id(0), id = get_local_id(0);
      {name} value = values[i];
      if (id < {count}) own[id] = 5;
      barrier(CLK_LOCAL_MEM_FENCE);
      {updates}
      barrier(CLK_LOCAL_MEM_FENCE);
      if (id < {count}) groups[get_group_id(0) * {count} + id] = own[id];
    }}"""
    totals = np.full((count, cells), 5, values.dtype)
    groups = np.zeros((ITEMS // GROUP, count), values.dtype)
    kernel = device.kernel(PRAGMAS + source, f"-cl-std={standard}")
    device.run(kernel, (ITEMS,), (GROUP,), values, totals, groups)
    for row, operation in enumerate(operations):
        reduce, options = OPERATIONS[operation].reduce, {"initial": 5, "dtype": values.dtype}
        assert (totals[row] == reduce(values.reshape(-1, cells), 0, **options)).all(), operation
        assert (groups[:, row] == reduce(values.reshape(-1, GROUP), 1, **options)).all(), operation


@pytest.mark.parametrize(
    ("name", "style"),
    [(name, style) for name in WORDS for style in CALLS if style != "atomic" or "int" in name],
)
def test_updates(device, name, style, rng):
    check_updates(device, name, style, list(OPERATIONS), random_bits(rng, name, ITEMS))


def test_floating_point_updates(device, real, rng):
    values = rng.integers(-40, 40, ITEMS).astype(TYPES[real]) / 4  # Their sums are exact.
    check_updates(device, real, "explicit", ["add", "sub", "min", "max"], values)


def assert_is_chain(seen, last, expected):
    """Every value that the cell held was seen exactly once, or is still there."""
    np.testing.assert_array_equal(np.sort(np.append(seen, last)), expected)


@pytest.mark.parametrize("name", WORDS)
def test_old_values_under_contention(device, name):
    require_atomics(device, name)
    source = f"""kernel void k(volatile global {name}* cells, global {name}* seen) {{
      {name} i = get_global_id(0), old;
      seen[4 * i] = atom_inc(cells);
      mem_fence(CLK_GLOBAL_MEM_FENCE);
      seen[4 * i + 1] = atom_dec(cells + 1);
      read_mem_fence(CLK_LOCAL_MEM_FENCE);
      seen[4 * i + 2] = atom_xchg(cells + 2, i + 1);
      write_mem_fence(CLK_GLOBAL_MEM_FENCE);
      do old = cells[3]; while (atom_cmpxchg(cells + 3, old, old + 1) != old);
      seen[4 * i + 3] = old;
    }}"""
    cells, seen = np.array([0, ITEMS, 0, 0], TYPES[name]), np.zeros((ITEMS, 4), TYPES[name])
    device.run(PRAGMAS + source, (ITEMS,), (GROUP,), cells, seen)
    for column in range(4):
        assert_is_chain(seen[:, column], cells[column], np.arange(ITEMS + 1))


def test_float_exchange(device):
    source = """kernel void k(global float* cell, global float* seen) {
      seen[get_global_id(0)] = atomic_xchg(cell, get_global_id(0) + 1.0f);
    }"""
    cell, seen = np.zeros(1, np.float32), np.zeros(ITEMS, np.float32)
    device.run(source, (ITEMS,), None, cell, seen)
    assert_is_chain(seen, cell, np.arange(ITEMS + 1))


@pytest.mark.parametrize("name", ["int", "ulong", "float", "double"])
@pytest.mark.parametrize("order", ["memory_order_acquire", "orders[i % 5]"])
def test_c11_loads_stores_and_exchanges(device, name, order):
    require_atomics(device, name)
    source = f"""constant memory_order orders[] = {{memory_order_relaxed, memory_order_acquire,
        memory_order_release, memory_order_acq_rel, memory_order_seq_cst}};
    kernel void k(global atomic_{name}* cells, global {name}* seen) {{
      int i = get_global_id(0);
      global atomic_{name}* own = (global atomic_{name}*)seen + 4 * i;
      seen[4 * i] = atomic_exchange_explicit(cells, ({name})(i + 1), {order}, memory_scope_device);
      atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, {order}, memory_scope_work_group);

      {name} old = atomic_load_explicit(cells + 1, memory_order_acquire);
      while (!atomic_compare_exchange_weak_explicit(cells + 1, &old, old + 1, {order},
                                                    memory_order_relaxed, memory_scope_device));
      atomic_store_explicit(own + 1, old, memory_order_release);

      atomic_init(own + 2, 0);
      while (!atomic_compare_exchange_strong(cells + 2, seen + 4 * i + 2, seen[4 * i + 2] + 1));
      atomic_store(own + 3, atomic_load(own + 2));
    }}"""
    cells, seen = np.zeros(3, TYPES[name]), np.zeros((ITEMS, 4), TYPES[name])
    device.run(device.kernel(PRAGMAS + source, "-cl-std=CL3.0"), (ITEMS,), (GROUP,), cells, seen)
    for column in range(3):
        assert_is_chain(seen[:, column], cells[column], np.arange(ITEMS + 1))
    np.testing.assert_array_equal(seen[:, 3], seen[:, 2])


@pytest.mark.parametrize("real", ["half"], indirect=True)
def test_half_exchanges_spare_their_neighbours(device, real):
    require_atomics(device, real)
    source = """kernel void k(global atomic_half* cells, global half* seen) {
      const int i = get_global_id(0);
      seen[i] = atomic_exchange(cells + 1, (half)(i + 1));
      if (i == 0)
        atomic_store(cells + 2, -atomic_load(cells + 3));
    }"""
    cells, seen = np.float16([7, 0, 8, 9]), np.zeros(2000, np.float16)
    device.run(device.kernel(PRAGMAS + source, "-cl-std=CL3.0"), seen.shape, None, cells, seen)
    assert_is_chain(seen, cells[1], np.arange(2001))
    assert cells[[0, 2, 3]].tolist() == [7, -9, 9]


def test_flags(device):
    source = """kernel void k(global atomic_flag* flags, global int* won) {
      size_t i = get_global_id(0);
      won[i] = !atomic_flag_test_and_set(flags + i % 10);
      if (i < 10)
        atomic_flag_clear_explicit(flags + 10 + i, memory_order_release);
    }"""
    flags, won = np.int32([0] * 10 + [1] * 10), np.zeros(ITEMS, np.int32)
    device.run(device.kernel(source, "-cl-std=CL3.0"), (ITEMS,), None, flags, won)
    assert (won.reshape(-1, 10).sum(axis=0) == 1).all()
    assert flags[:10].all()
    assert not flags[10:].any()
