"""Vector loads and stores, asynchronous copies and the functions made of work-item ids."""

import numpy as np
import pytest

from expressions import TYPES, preamble, vector


def test_vload_and_vstore_touch_only_their_elements(device, number, rng):
    widths, count = [2, 3, 4, 8, 16], 37
    copies = "".join(
        f"vstore{n}(vload{n}(i, in + 1), 2 * i, out + {row * 32 * count} + 1);"
        for row, n in enumerate(widths)
    )
    source = f"""kernel void k(global const {number}* in, global {number}* out) {{
                   size_t i = get_global_id(0); prefetch(in + i, 1); {copies} }}"""
    values = rng.integers(1, 100, 16 * count + 1).astype(TYPES[number])
    out = np.zeros((len(widths), 32 * count), values.dtype)
    device.run(preamble(device) + source, (count,), None, values, out)
    for actual, n in zip(out, widths, strict=True):
        expected = np.zeros_like(actual)
        places = 1 + (2 * n * np.arange(count)[:, None] + np.arange(n)).ravel()
        expected[places] = values[1 : 1 + n * count]
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("standard", ["CL1.2", "CL3.0"])
def test_pointers_to_every_address_space(device, standard):
    source = """kernel void k(constant float* in, global float3* out, global float3* wholes) {
      local float shared[3 * 20 + 1];
      float own[4];
      size_t i = get_global_id(0);
      vstore3(vload3(i, in), i, shared + 1);
      barrier(CLK_LOCAL_MEM_FENCE);
      vstore3(vload3(19 - i, shared + 1), 0, own + 1);
      barrier(CLK_LOCAL_MEM_FENCE);
      out[i] = modf(vload3(0, own + 1), wholes + i);
      fract(own[1], shared + i);
      out[i].x += shared[i];
    }"""
    values = np.arange(60, dtype=np.float32).reshape(20, 3) * 1.25
    out, wholes = np.zeros((2, 20, 4), np.float32)
    device.run(device.kernel(source, f"-cl-std={standard}"), (20,), (20,), values, out, wholes)
    expected = values[::-1] % 1
    expected[:, 0] = values[::-1, 0]
    np.testing.assert_array_equal(out[:, :3], expected)
    np.testing.assert_array_equal(wholes[:, :3], np.floor(values[::-1]))


@pytest.mark.parametrize(("name", "lanes"), [("uchar", 1), ("float", 3), ("long", 2)])
@pytest.mark.parametrize("group", [(1, 1), (5, 3), (64, 2)])
def test_asynchronous_copies(device, name, lanes, group, rng):
    source = f"""typedef {vector(name, lanes)} T;
    kernel void k(global const T* in, global T* out) {{
      local T tile[100];
      in += 200 * get_group_id(0);
      out += 200 * get_group_id(0);
      event_t events[2];
      events[0] = async_work_group_copy(tile, in, 50, 0);
      events[1] = async_work_group_strided_copy(tile + 50, in + 50, 50, 3, 0);
      wait_group_events(2, events);
      event_t event = async_work_group_strided_copy(out, tile + 50, 50, 2, 0);
      event = async_work_group_copy(out + 100, tile, 77, event);
      wait_group_events(1, &event);
    }}"""
    values = rng.integers(1, 100, (3, 200, 4 if lanes == 3 else lanes)).astype(TYPES[name])
    out, expected = np.zeros_like(values), np.zeros_like(values)
    device.run(source, (3 * group[0], group[1]), group, values, out)
    tile = np.concatenate([values[:, :50], values[:, 50::3]], axis=1)
    expected[:, :100:2] = tile[:, 50:]
    expected[:, 100:177] = tile[:, :77]
    np.testing.assert_array_equal(out, expected)


def test_linear_ids_and_work_group_barrier(device):
    source = """kernel void k(global int* out) {
      local int ids[30];
      ids[get_local_linear_id()] = get_global_linear_id();
      work_group_barrier(CLK_LOCAL_MEM_FENCE);
      int mirrored = ids[29 - get_local_linear_id()];
      work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
      out[get_global_linear_id()] = mirrored;
    }"""
    out = np.zeros(10 * 6 * 4, np.int32)
    kernel = device.kernel(source, "-cl-std=CL3.0")
    device.run(kernel, (10, 6, 4), (5, 3, 2), out, offset=(7, 1, 9))
    by_group = np.arange(out.size).reshape(2, 2, 2, 3, 2, 5)
    np.testing.assert_array_equal(out, by_group[:, ::-1, :, ::-1, :, ::-1].ravel())
