"""Images and samplers in `tenon run` and `tenon inspect`."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

SOURCE = """
#define X (int)get_global_id(0)
#define XY (int2)(X, get_global_id(1))
#define XYZ (int4)(XY, get_global_id(2), 0)
kernel void copy(read_only image2d_t in, write_only image2d_t out) {
  write_imagef(out, XY, read_imagef(in, XY));
}
kernel void copy_integers(read_only image2d_t in, write_only image2d_t out) {
  write_imageui(out, XY, read_imageui(in, XY));
}
kernel void volume(read_only image3d_t in, global float4 *out) {
  out[get_global_linear_id()] = read_imagef(in, XYZ);
}
kernel void rows(read_only image1d_array_t in, global float4 *out) {
  out[get_global_linear_id()] = read_imagef(in, XY);
}
kernel void sample(read_only image1d_t in, sampler_t s, float at, global float *out) {
  *out = read_imagef(in, s, at).x;
}
kernel void untouched(global uchar4 *out) {}
"""
PIXELS = np.random.default_rng(1).integers(256, size=(5, 7, 4), dtype=np.uint8)


@pytest.fixture
def run(tenon, tmp_path):
    """Gives `out`, or the message of a failure."""
    (tmp_path / "k.cl").write_text(SOURCE)

    def run(words, pixels=None, status=0):
        if pixels is not None:
            np.save(tmp_path / "in.npy", pixels)
            words += " in=in.npy"
        words += " --options=-cl-std=CL3.0 --save out=out.npy"
        result = tenon("run", "k.cl", "-k", *words.split(), status=status)
        return result.stderr if status else np.load(tmp_path / "out.npy")

    return run


@pytest.mark.parametrize("mode", ["RGBA", "RGB", "L", "LA", "P", "1"])
def test_any_png_is_read_as_rgba(run, tmp_path, mode):
    picture = Image.fromarray(PIXELS).convert(mode)
    picture.save(tmp_path / "in.png")
    run("copy -g 7,5 in=in.png --save out=out.png")
    assert_array_equal(Image.open(tmp_path / "out.png"), picture.convert("RGBA"))
    assert_array_equal(run("untouched -g 1 out=in.png"), picture.convert("RGBA"))


def test_a_png_keeps_its_16_bits(run, tmp_path):
    levels = np.uint16([[1, 258, 65535]])
    Image.fromarray(levels).save(tmp_path / "in.png")
    assert_array_equal(run("copy -g 3,1 in=in.png out.format=r,unorm_int16"), levels)


@pytest.mark.parametrize("dtype, scale", [("u1", 255), ("u2", 65535), ("f2", 1), ("f4", 1)])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_an_array_gives_the_format(run, dtype, scale, channels):
    expected = np.zeros((5, 7, 4)) + [0, 0, 0, 1]
    expected[..., :channels] = PIXELS[..., :channels] / scale
    out = run("copy -g 7,5", PIXELS[..., :channels].squeeze().astype(dtype))
    assert_allclose(out, expected, rtol=1e-6)


def test_formats_may_be_chosen(run):
    out = run("copy_integers -g 7,5 in.format=unsigned_int8 out.format=rg,unsigned_int16", PIXELS)
    assert out.dtype == np.uint16
    assert_array_equal(out, PIXELS[..., :2])


def test_dimensions_go_as_in_numpy(run):
    cube = np.arange(96, dtype="f4").reshape(2, 3, 4, 4)
    assert_array_equal(run("volume -g 4,3,2", cube), cube)
    assert_array_equal(run("rows -g 4,3", cube[1]), cube[1])


@pytest.mark.parametrize(
    "sampler, at, expected",
    [
        ("nearest", 9, 40),
        ("clamp", 9, 0),
        ("linear", 1, 15),
        ("normalized,repeat", 1.3, 20),
        ("mirrored_repeat,normalized", 1.3, 30),
    ],
)
def test_samplers(run, sampler, at, expected):
    assert run(f"sample -g 1 s={sampler} at={at}", np.float32([10, 20, 30, 40])) == [expected]


@pytest.mark.parametrize(
    "words, pixels, message",
    [
        ("copy -g 7,5", PIXELS.astype("f8"), "holds float64, which an image cannot"),
        ("copy -g 7,5 in.format=float", PIXELS, ".astype('float32')"),
        ("copy -g 7,5", np.zeros((2, 2, 5), "f4"), "not the shape (2, 2, 5)"),
        ("copy -g 7", PIXELS, "has 2 dimensions, not 1"),
        ("copy -g 7,5 out=zeros:40000,1", PIXELS, "40000"),
        ("copy -g 7,5 out.format=rgb", PIXELS, "'rgb' is neither a channel order"),
        ("copy -g 7,5 in.format=r", None, "missing argument 'in'"),
        ("copy -g 7,5 in=3", None, "read_only image2d_t in"),
        ("sample -g 1 at=0 in=zeros s=cubic", None, "'cubic' is none of nearest"),
        ("sample -g 1 at=0 in=zeros s=repeat", None, "must also be normalized"),
    ],
)
def test_mistakes_are_named(run, words, pixels, message):
    assert message in run(words, pixels, status=1)


def test_a_damaged_png_is_refused(run, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "in.png")
    (tmp_path / "in.png").write_bytes((tmp_path / "in.png").read_bytes()[:70])
    assert "in.png: it cannot be read as a PNG" in run("copy -g 7,5 in=in.png", status=1)


def test_inspect_shows_images_and_samplers(run, tenon):
    words = ["inspect", "k.cl", "--options=-cl-std=CL3.0"]
    assert "write_only image2d_t" in tenon(*words).stdout
    kernels = {
        kernel["name"]: kernel for kernel in json.loads(tenon(*words, "--json").stdout)["kernels"]
    }
    image, sampler, *_ = kernels["sample"]["arguments"]
    assert (image["kind"], image["type"], image["access"]) == ("image", "image1d_t", "read_only")
    assert (sampler["kind"], sampler["size"], sampler["access"]) == ("sampler", 4, None)
