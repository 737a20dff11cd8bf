"""The image functions, against the specification's formulas in NumPy."""

import ctypes
import itertools
import os
import re
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pyopencl as cl
import pytest

from expressions import preamble

# For red, green, blue and alpha: the channel that holds it.
ORDERS = {
    "R": "0---",
    "A": "---0",
    "RG": "01--",
    "RA": "0--1",
    "RGB": "012-",
    "RGBA": "0123",
    "BGRA": "2103",
    "ARGB": "1230",
    "ABGR": "3210",
    "INTENSITY": "0000",
    "LUMINANCE": "000-",
    "DEPTH": "0---",
    "sRGBA": "0123",
    "sBGRA": "2103",
}
TYPES = {
    "SNORM_INT8": "i1",
    "SNORM_INT16": "i2",
    "UNORM_INT8": "u1",
    "UNORM_INT16": "u2",
    "SIGNED_INT8": "i1",
    "SIGNED_INT16": "i2",
    "SIGNED_INT32": "i4",
    "UNSIGNED_INT8": "u1",
    "UNSIGNED_INT16": "u2",
    "UNSIGNED_INT32": "u4",
    "HALF_FLOAT": "f2",
    "FLOAT": "f4",
    "UNORM_SHORT_565": "u2",
    "UNORM_SHORT_555": "u2",
    "UNORM_INT_101010": "u4",
    "UNORM_INT_101010_2": "u4",
}
# Each channel's lowest bit and width.
PACKED = {
    "UNORM_SHORT_565": [(11, 5), (5, 6), (0, 5)],
    "UNORM_SHORT_555": [(10, 5), (5, 5), (0, 5)],
    "UNORM_INT_101010": [(20, 10), (10, 10), (0, 10)],
    "UNORM_INT_101010_2": [(22, 10), (12, 10), (2, 10), (0, 2)],
}
NUMBERS = {"ARGB": 0x10B7, "ABGR": 0x10C3, "DEPTH": 0x10BD, "UNORM_INT_101010_2": 0x10E0}


@dataclass(frozen=True)
class Format:
    order: str
    type: str

    def __str__(self):
        return f"{self.order}-{self.type}"

    @property
    def numbers(self):
        return (
            NUMBERS.get(self.order) or getattr(cl.channel_order, self.order),
            NUMBERS.get(self.type) or getattr(cl.channel_type, self.type),
        )

    @property
    def channels(self):
        return int(max(ORDERS[self.order])) + 1

    @property
    def colour(self):
        """The suffix of its functions, and the colours' type."""
        if "SIGNED" not in self.type:
            return "f", np.float32
        return ("ui", np.uint32) if self.type.startswith("UN") else ("i", np.int32)

    def random(self, rng, shape):
        shape = (*shape, 1 if self.type in PACKED else self.channels)
        dtype = np.dtype(TYPES[self.type])
        if dtype.kind == "f":
            return rng.uniform(-9, 9, shape).astype(dtype)
        limits = np.iinfo(dtype)
        pixels = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        pixels.reshape(-1, shape[-1])[:2] = [[limits.min], [limits.max]]
        return pixels

    def channels_of(self, pixels):
        if self.type in PACKED:
            fields = PACKED[self.type]
            return np.dstack([(pixels >> at) % 2**bits / (2**bits - 1) for at, bits in fields])
        if "NORM" in self.type:
            return np.maximum(pixels / np.iinfo(pixels.dtype).max, -1)
        return pixels.astype(np.float64)

    def colours_of(self, pixels):
        channels = self.channels_of(pixels)
        colours = np.zeros((*channels.shape[:-1], 4))
        for component, source in enumerate(ORDERS[self.order]):
            colours[..., component] = (
                channels[..., int(source)] if source != "-" else component == 3
            )
        if self.order.startswith("s"):
            rgb = colours[..., :3]
            rgb[:] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        return colours


# Every order and every type. The two are decoded independently.
FORMATS = [Format("RGBA", name) for name in TYPES if name not in list(PACKED)[:3]]
FORMATS += [Format("RGB", name) for name in list(PACKED)[:3]]
FORMATS += [Format(order, "UNORM_INT8") for order in ("R", "RA", "BGRA", "sRGBA", "sBGRA")]
FORMATS += [
    Format("A", "SIGNED_INT16"),
    Format("RG", "FLOAT"),
    Format("ARGB", "SNORM_INT8"),
    Format("ABGR", "UNSIGNED_INT8"),
    Format("INTENSITY", "HALF_FLOAT"),
    Format("LUMINANCE", "UNORM_INT16"),
    Format("DEPTH", "FLOAT"),
]
FLOATS = Format("RGBA", "FLOAT")

# The number of axes, and whether layers follow them.
KINDS = {
    "image1d_t": (1, False),
    "image1d_array_t": (1, True),
    "image2d_t": (2, False),
    "image2d_array_t": (2, True),
    "image3d_t": (3, False),
}
ADDRESSING = ["NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT"]


@pytest.fixture(autouse=True)
def needs_images(device):
    if not device.device.image_support:
        pytest.skip("the device has no images")


def make_image(device, format, pixels, is_array=False):
    """`pixels` has x as its last axis but one. PyOpenCL cannot make every kind of image."""
    shape = pixels.shape[-2::-1]
    kinds = cl.mem_object_type
    by_axes = [kinds.IMAGE1D, kinds.IMAGE2D, kinds.IMAGE3D]
    by_axes[1:] = [kinds.IMAGE1D_ARRAY, kinds.IMAGE2D_ARRAY] if is_array else by_axes[1:]
    extents = (*shape[: len(shape) - is_array], 1, 1)[:3]
    description = (ctypes.c_size_t * 9)(by_axes[len(shape) - 1], *extents, shape[-1] * is_array)
    create = ctypes.CDLL("libOpenCL.so.1").clCreateImage
    create.restype = ctypes.c_void_p
    handle = create(
        ctypes.c_void_p(device.context.int_ptr),
        ctypes.c_uint64(cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR),
        (ctypes.c_uint32 * 2)(*format.numbers),
        description,
        ctypes.c_void_p(pixels.ctypes.data),
        None,
    )
    assert handle, f"no image of {format}"
    return cl.Image.from_int_ptr(handle, retain=False)


def contents(device, image, like):
    pixels = np.empty_like(like)
    region = (*like.shape[-2::-1], 1, 1)[:3]
    cl._cl._enqueue_read_image(device.queue, image, (0, 0, 0), region, pixels)
    return pixels


CONVERT = """
colour4 get(read_only IMAGE image, int2 at) {
  const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE;
  return READ(image, border, at);
}
void put(write_only IMAGE image, int2 at, colour4 colour) { WRITE(image, at, colour PART); }

kernel void k(read_only IMAGE in, write_only IMAGE out, global colour4* read, global colour4* given,
              global int4* facts) {
  const int2 at = (int2)(get_global_id(0), get_global_id(1)) - 1;
  const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
  read[i] = get(in, at);
  put(out, at, given[i]);
  *facts = (int4)(get_image_dim(in), get_image_channel_order(in), get_image_channel_data_type(out));
}
"""


@pytest.mark.parametrize("format", FORMATS, ids=str)
def test_pixels_are_converted(device, format, rng):
    suffix, dtype = format.colour
    is_depth = format.order == "DEPTH"
    kernel = device.kernel(
        CONVERT,
        f"-cl-std=CL3.0 -DREAD=read_image{suffix} -DWRITE=write_image{suffix} "
        f"-Dcolour4={dict(f='float', i='int', ui='uint')[suffix]}4 "
        f"-DIMAGE=image2d{'_depth' * is_depth}_t -DPART={'.x' * is_depth}",
    )
    pixels = format.random(rng, (5, 61))
    colours = format.colours_of(pixels)
    out = make_image(device, format, np.zeros_like(pixels))
    read, facts = np.zeros((7, 63, 4), dtype), np.zeros(4, np.int32)

    # Writing a colour that was read gives its pixel back. The last row's are out of range.
    given = np.ones_like(read)
    given[1:-1, 1:-1] = colours
    saturates = "NORM" in format.type or ("SIGNED" in format.type and "32" not in format.type)
    if saturates:
        given[-2, 1:3] = [[70000], [0 if suffix == "ui" else -70000]]
        lowest, highest = np.iinfo(pixels.dtype).min, np.iinfo(pixels.dtype).max
        extremes = np.full_like(pixels[:1, :2], highest)
        extremes[0, 1] = lowest
        written = np.concatenate([colours[:-1], colours[-1:].copy()])
        written[-1, :2] = format.colours_of(extremes)[0]
    else:
        written = colours
    device.run(kernel, (63, 7), None, make_image(device, format, pixels), out, read, given, facts)

    border = format.colours_of(np.zeros_like(pixels[:1, :1]))
    expected = np.broadcast_to(border, read.shape).copy()
    expected[1:-1, 1:-1] = colours
    if is_depth:
        expected[:] = expected[..., :1]
    tolerance = 1e-5 if format.order.startswith("s") else 1.8e-7 if "NORM" in format.type else 0
    np.testing.assert_allclose(read, expected, rtol=tolerance, err_msg=str(format))
    assert (read[abs(expected) == 1] == expected[abs(expected) == 1]).all(), format
    np.testing.assert_array_equal(format.colours_of(contents(device, out, pixels)), written)
    assert facts.tolist() == [61, 5, *format.numbers]


def sample(colours, axes, coordinates, normalized, addressing, linear):
    """`colours` is indexed by x first, and `coordinates` has a row for each read."""
    choices = []
    for axis, size in enumerate(colours.shape[:-1]):
        s = coordinates[:, axis]
        if axis == axes:
            choices.append([(np.clip(np.rint(s), 0, size - 1), 1)])
            continue
        if addressing == "REPEAT":
            s = s - np.floor(s)
        elif addressing == "MIRRORED_REPEAT":
            s = abs(s - 2 * np.rint(s / 2))
        u = (s * np.float32(size) if normalized else s) - np.float32(0.5 if linear else 0)
        first = np.floor(u).astype(np.float64)
        taps = [(first, 1 - (u - first)), (first + 1, u - first)] if linear else [(first, 1)]
        if addressing == "REPEAT":
            taps = [(index % size, weight) for index, weight in taps]
        elif addressing == "CLAMP":
            taps = [(index, weight * ((index >= 0) & (index < size))) for index, weight in taps]
        choices.append([(np.clip(index, 0, size - 1), weight) for index, weight in taps])
    total = np.zeros((len(coordinates), 4))
    for corner in itertools.product(*choices):
        weight = np.prod([np.broadcast_to(w, len(coordinates)) for _, w in corner], axis=0)
        total += colours[tuple(index.astype(int) for index, _ in corner)] * weight[:, None]
    return total


def samplers():
    for addressing, normalized, linear in itertools.product(ADDRESSING, [0, 1], [0, 1]):
        if normalized or "REPEAT" not in addressing:
            yield normalized, addressing, linear


@pytest.mark.parametrize("kind", KINDS)
def test_addressing_and_filtering(device, kind, rng):
    # Axes are addressed alike, so the other kinds take turns.
    modes = list(samplers())
    modes = modes if kind == "image2d_t" else modes[list(KINDS).index(kind) :: 3]
    axes, is_array = KINDS[kind]
    shape = (11, 4, 3)[: axes + is_array]
    pixels = FLOATS.random(rng, shape[::-1])
    image = make_image(device, FLOATS, pixels, is_array)
    part = [".x", ".xy", ""][len(shape) - 1]
    kernel = device.kernel(
        f"""kernel void k(read_only {kind} image, sampler_t sampler, global float4* at) {{
              at += get_global_id(0);
              *at = read_imagef(image, sampler, (*at){part});
            }}"""
    )
    colours = pixels.transpose([*range(len(shape))][::-1] + [len(shape)])
    for normalized, addressing, linear in modes:
        at = rng.uniform(-2, 3, (600, 4)).astype(np.float32)
        at[:200] = np.rint(at[:200] * 8) / 8
        at[200:210] = rng.choice([-1e-10, -3e9, 3e9, 1, 0], (10, 4))
        at[:, :axes] *= 1 if normalized else np.float32(shape[:axes])
        expected = sample(colours, axes, at, normalized, addressing, linear)
        sampler = cl.Sampler(
            device.context,
            bool(normalized),
            getattr(cl.addressing_mode, addressing),
            cl.filter_mode.LINEAR if linear else cl.filter_mode.NEAREST,
        )
        device.run(kernel, (len(at),), None, image, sampler, at)
        mode = f"{normalized=} {addressing} {linear=}"
        np.testing.assert_allclose(at, expected, atol=1e-5 * linear, rtol=0, err_msg=mode)


@pytest.mark.parametrize("kind", KINDS)
def test_update_in_place_and_queries(device, kind, rng):
    axes, is_array = KINDS[kind]
    shape = (37, 5, 3)[: axes + is_array]
    format = Format("RG", "SIGNED_INT16")
    pixels = format.random(rng, shape[::-1]) // 2
    image = make_image(device, format, pixels, is_array)
    queries = ["get_image_width", "get_image_height", "get_image_depth"][:axes]
    queries += ["get_image_array_size"] * is_array
    source = f"""kernel void k(read_write {kind} image, global int* sizes) {{
        const int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imagei(image, at{[".x", ".xy", ""][len(shape) - 1]},
                     read_imagei(image, at{[".x", ".xy", ""][len(shape) - 1]}) + at.x);
        {"".join(f"sizes[{i}] = {name}(image);" for i, name in enumerate(queries))}
    }}"""
    sizes = np.zeros(len(shape), np.int32)
    device.run(device.kernel(source, "-cl-std=CL3.0"), shape, None, image, sizes)
    assert tuple(sizes) == shape
    np.testing.assert_array_equal(contents(device, image, pixels), pixels + np.arange(37)[:, None])


def test_half_colours(device, rng):
    pixels = Format("RGBA", "HALF_FLOAT").random(rng, (3, 40))
    out = make_image(device, FLOATS, np.zeros(pixels.shape, np.float32))
    source = """kernel void k(read_only image2d_t in, write_only image2d_t out) {
        const int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageh(out, at, -read_imageh(in, at));
    }"""
    image = make_image(device, Format("RGBA", "HALF_FLOAT"), pixels)
    device.run(preamble(device) + source, (40, 3), None, image, out)
    np.testing.assert_array_equal(contents(device, out, pixels.astype(np.float32)), -pixels)


@pytest.mark.parametrize("linear", [False, True])
def test_coordinates_made_from_integers(device, rng, linear):
    """The compiler keeps these as integers."""
    pixels = FLOATS.random(rng, (4, 50))
    x = np.concatenate([np.arange(-3, 57), [-(2**31), 2**31 - 1, 2**24 + 1, -(2**24) - 1]])
    shifts = [0, 0.5, -0.5, 1.25, -2, 0.999999]
    reads = "".join(
        f"*out++ = read_imagef(image, sampler, (float2)(x, 2) + {shift:.6f}f);\n"
        f"*out++ = read_imagef(image, sampler, convert_float2((int2)(x, 1)) - {shift:.6f}f);\n"
        for shift in shifts
    )
    source = f"""kernel void k(read_only image2d_t image, global int* xs, global float4* out) {{
        const sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP |
                                  {"CLK_FILTER_LINEAR" if linear else "CLK_FILTER_NEAREST"};
        const int x = xs[get_global_id(0)];
        out += get_global_id(0) * {2 * len(shifts)};
        {reads}
    }}"""
    out = np.zeros((len(x), len(shifts), 2, 4), np.float32)
    device.run(source, x.shape, None, make_image(device, FLOATS, pixels), x.astype(np.int32), out)
    for (number, shift), (side, y, sign) in itertools.product(
        enumerate(shifts), [(0, 2, 1), (1, 1, -1)]
    ):
        at = np.float32([x, np.full_like(x, y)]).T + np.float32(sign * shift)
        expected = sample(pixels.transpose(1, 0, 2), 2, at, False, "CLAMP", linear)
        np.testing.assert_allclose(out[:, number, side], expected, atol=1e-5, err_msg=str(shift))


def test_sampler_chosen_at_run_time(device, rng):
    pixels = FLOATS.random(rng, (8,))
    source = """float4 get(read_only image1d_t image, sampler_t a, sampler_t b, int which) {
        return read_imagef(image, which ? a : b, -1);
    }
    kernel void k(read_only image1d_t image, global float4* out) {
        const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        out[get_global_id(0)] = get(image, edge, border, get_global_id(0) % 2);
    }"""
    out = np.ones((16, 2, 4), np.float32)
    device.run(source, (32,), None, make_image(device, FLOATS, pixels), out)
    assert (out == [np.zeros(4), pixels[0]]).all()


def test_intel_block_accesses(device, rng):
    if "cl_intel_subgroups_short" not in device.device.extensions.split():
        pytest.skip("the device has no cl_intel_subgroups_short")
    format = Format("R", "UNSIGNED_INT32")
    pixels = format.random(rng, (3, 8))
    out = make_image(device, format, np.zeros_like(pixels))
    source = """__attribute__((intel_reqd_sub_group_size(8)))
    kernel void k(read_only image2d_t in, write_only image2d_t out, global uint2* read) {
        read[get_global_id(0)] = intel_sub_group_block_read2(in, (int2)(-8, 2));
        intel_sub_group_block_write_us2(out, (int2)(20, -1), (ushort2)(9, get_global_id(0) + 1));
    }"""
    read = np.zeros((8, 2), np.uint32)
    device.run(source, (8,), (8,), make_image(device, format, pixels), out, read)
    np.testing.assert_array_equal(read, pixels[2, [0, 0, 0, 1, 2, 3, 4, 5]].repeat(2, 1))
    expected = np.zeros((3, 16), np.uint16)
    expected[0, 10:] = range(1, 7)
    np.testing.assert_array_equal(contents(device, out, pixels)[..., 0].view(np.uint16), expected)


def test_generic_variant():
    """It knows neither formats nor samplers."""
    chosen = ["-k", "converted or addressing", "-q", "-p", "no:cacheprovider"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", __file__, *chosen],
        env=os.environ | {"TENON_SPECIALIZE": "generic"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout


LAUNCH = """
import sys, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
format = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
images = [cl.Image(context, cl.mem_flags.READ_WRITE, format, (32, 4)) for _ in range(2)]
cl.Program(context, sys.argv[1]).build().k(queue, (32, 4), None, *images).wait()
"""


def launch(body, **variables):
    """In a process of its own, on two images of 32 by 4 floats."""
    source = f"""kernel void k(read_only image2d_t in, write_only image2d_t out) {{
        const int x = get_global_id(0), y = get_global_id(1);
        const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        {body}
    }}"""
    command = [sys.executable, "-c", LAUNCH, source]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=120
    )


def test_specialised_read_is_plain_code(device):
    if device.device.name.startswith("vISA"):
        pytest.skip("the device has only generic variants")
    body = "write_imagef(out, (int2)(x, y), read_imagef(in, edge, (float2)(x + 1.0f, y + 0.5f)));"
    result = launch(body, TENON_DUMP="1", TENON_SPECIALIZE="0", TENON_CACHE="0")
    assert result.returncode == 0, result.stderr
    lowered = result.stderr.split("lower_kernel")[1].split("\n}\n")[0]
    assert set(re.findall(r"call [^@]*@([\w.]+)", lowered)) == {
        "_Z13get_global_idj",
        "llvm.fmuladd.v4f32",
        "llvm.smax.i32",
        "llvm.smin.i32",
    }
    # A weight of zero spares the second row.
    assert len(re.findall(r"load i32, (?!.*invariant)", lowered)) == 2


def test_checked_mode_reports_pixels_outside():
    body = """const float4 clamped = read_imagef(in, edge, (int2)(x - 1, y));
        const float4 plain = read_imagef(in, (int2)(x + 1, y));
        write_imagef(out, (int2)(x, y - 1), clamped + plain);"""
    result = launch(body, TENON_CHECK="1")
    assert "OUT_OF_RESOURCES" in result.stderr or "EXEC_STATUS_ERROR" in result.stderr
    faults = [line for line in result.stderr.splitlines() if line.startswith("tenon: fault")]
    assert [fault.split("'k': ")[1] for fault in faults] == [
        "read outside image 'in': x is 32, and must be from 0 to 31",
        "write outside image 'out': y is -1, and must be from 0 to 3",
    ]
