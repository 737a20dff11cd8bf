"""`tenon run`: arguments by name, typed from the kernel."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

SCALE = """
kernel void scale(global const float *in, global float *out, float factor, int n) {
    int i = get_global_id(0);
    if (i < n) out[i] = factor * in[i];
}
"""
SIGNATURE = "kernel void scale(global const float *in, global float *out, float factor, int n)"
TYPES = """
typedef struct { char tag; float3 at; short pair[2]; } Item;
typedef struct { Item items[2]; union { uint word; uchar bytes[4]; }; double last; } Block;
"""
ITEM = np.dtype([("tag", "i1"), ("at", "f4", 3), ("pair", "i2", 2)])


@pytest.fixture
def run(tenon, tmp_path):
    """Arrays given by keyword go through files. Returns the result, and the buffer `out`."""

    def run(source, words, status=0, **arrays):
        (tmp_path / "k.cl").write_text(source)
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
        files = [f"{name.rstrip('_')}={name}.npy" for name in arrays]
        words = ["run", "k.cl", *words.split(), *files, "--save", "out=saved.npy"]
        result = tenon(*words, status=status)
        if status:
            assert not (tmp_path / "saved.npy").exists()
            return result.stderr
        return np.load(tmp_path / "saved.npy")

    return run


def untouched(type):
    return f"{TYPES} kernel void k(global {type} *out) {{}}"


def echo(type):
    return f"{TYPES} kernel void k({type} v, global {type} *out) {{ *out = v; }}"


def test_buffers_and_scalars(run):
    data = np.arange(10, dtype="f4")
    out = run(SCALE, "--global 10 factor=-1.5 n=8", in_=data)
    assert out.dtype == "f4"
    assert_array_equal(out, [*(-1.5 * data[:8]), 0, 0])


def test_names_the_device_and_the_time(tenon, tmp_path):
    (tmp_path / "k.cl").write_text('kernel void k() { printf("%d\\n", (int)get_global_id(0)); }')
    result = tenon("run", "k.cl", "--global", 2, "--offset", 7)
    assert result.stdout == "7\n8\n"
    name = tenon("devices").stdout.splitlines()[0].removeprefix("0: ")
    assert f" ms on {name}\n" in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("in=zeros factor=1", "missing argument 'n'"),
        ("in=zeros factr=1 n=1", "no argument 'factr'"),
        ("in=zeros factor=1 n=1.5", "'1.5' is not an integer"),
        ("in=zeros factor=1 n=2147483648", "out of the range of int"),
        ("in=zeros factor=1e39 n=1", "out of the range of float"),
        ("in=zeros factor=1,5 n=1", "float takes 1 number, not 2"),
        ("in=zeros factor=big n=1", "'big' is not a number"),
        ("in=zeros factor= n=1", "its value is empty"),
        ("in=zeros factor=1 n=1 n=2", "given twice"),
        ("in=3 factor=1 n=1", "it is a buffer"),
        ("in=zeros:0 factor=1 n=1", "cannot have 0 bytes"),
        ("in=absent.npy factor=1 n=1", "cannot read absent.npy"),
        ("in=k.cl factor=1 n=1", "not a .npy file"),
        ("in factor=1 n=1", "'in' is not NAME=VALUE"),
        ("in=zeros factor=1 n=1 --save n=n.npy", "not a buffer"),
        ("in=zeros factor=1 n=1 --save in=in.csv", "must end in .npy or .png"),
    ],
)
def test_bad_argument_shows_cause_and_signature(run, words, cause):
    message = run(SCALE, f"--global 4 {words}", status=1)
    assert cause in message
    assert SIGNATURE in message


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--global 0", "empty"),
        ("--global 1,2,3,4", "at most 3"),
        ("--global 4 --local 3", "does not divide"),
        ("--global 4,4 --local 2", "as many numbers"),
        ("--global 4 --kernel other", "no kernel 'other'"),
        ("--global 4 --device 9", "no device 9"),
        ("--global 4 --save out=absent/out.npy", "cannot write absent/out.npy"),
    ],
)
def test_bad_launch(run, words, cause):
    assert cause in run(untouched("int"), words, status=1)


def test_choice_of_kernel(run):
    source = SCALE + "kernel void one(global int *out) { *out = ONE; }"
    assert SIGNATURE in run(source, "--global 1 -DONE=1", status=1)
    assert run(source, "--global 1 --kernel one -D ONE=1") == [1]


def test_build_error_shows_the_line(run):
    message = run("kernel void k(global int *out) {\n  *out = nothing;\n}", "-g 1", status=1)
    assert "k.cl:2:10: error" in message
    assert "*out = nothing;" in message


def test_header_beside_the_source(tenon, tmp_path):
    folder = tmp_path / "my kernels"
    folder.mkdir()
    (folder / "text.h").write_text('#define TEXT "found"')
    (folder / "k.cl").write_text('#include "text.h"\nkernel void k() { printf(TEXT MORE); }')
    assert tenon("run", folder / "k.cl", "-g", 1, '-DMORE=" it"').stdout == "found it"


@pytest.mark.parametrize(
    ("type", "text", "want"),
    [
        ("char", "-128", -128),
        ("ulong", "0xffffffffffffffff", 2**64 - 1),
        ("long", "-9223372036854775808", -(2**63)),
        ("float", "+0.1f", np.float32(0.1)),
        ("double", "-inf", -np.inf),
        ("int3", "(1,-2,3)", [1, -2, 3]),
        ("float4", "0.5", [0.5] * 4),
    ],
)
def test_values(run, type, text, want):
    assert_array_equal(run(echo(type), f"-g 1 v={text}"), [want])


def test_struct_in_order_by_member_or_from_a_file(run):
    want = np.array([(7, (1, 2.5, 3), (-4, 5))], ITEM)
    for words in ("v={7,{1,2.5,3},-4,5}", "v.pair=-4,5 v.tag=7 v.at=1,0,3 v.at.y=2.5"):
        assert_array_equal(run(echo("Item"), f"-g 1 {words}").astype(ITEM), want)
    assert_array_equal(run(echo("Item"), "-g 1", v=want).astype(ITEM), want)


def test_nested_members(run):
    words = "-g 1 v.items=zeros v.items[1].pair[0]=9 v.bytes=1,2,0,0"
    assert "member .last has no value" in run(echo("Block"), words, status=1)
    assert "has no member [2]" in run(echo("Block"), f"{words} v.items[2].tag=1", status=1)
    (out,) = run(echo("Block"), f"{words} v.last=0.25")
    assert out["items"]["pair"].tolist() == [[0, 0], [9, 0]]
    assert (out["word"], out["last"]) == (513, 0.25)


def test_local_memory_lists_and_null(run):
    source = """
    kernel void k(constant int *in, global int *none, local int *ring, global int *out) {
        int me = get_local_id(0);
        ring[me] = in[me];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[me] = ring[(me + 1) % 3] + (none == 0);
    }"""
    assert_array_equal(run(source, "-g 3 -l 3 in=[10,20,30] none=null ring=3"), [21, 31, 11])


def test_shapes_reach_the_kernel(run):
    source = """kernel void k(global float2 *a, global int *b, global uint *out) {
        vstore3((uint3)(tenon_dim_x(a), tenon_dim_y(a), tenon_dim_z(a)), 0, out);
        out[3] = tenon_element_size(a);
        vstore2((uint2)(tenon_dim_x(b), tenon_dim_y(b)), 2, out);
    }"""
    out = run(source, "-g 1 b=zeros:7,5 out=zeros:6", a=np.zeros((3, 4, 5, 2), "f4"))
    assert_array_equal(out, [5, 4, 3, 8, 7, 5])


def test_named_allocation(run):
    source = """extern global int table[];
        kernel void k(global int *out) { *out = table[tenon_dim_x(table) - 1]; }"""
    message = run(source, "-g 1 --options=-cl-std=CL3.0", status=1)
    assert "missing argument 'table'" in message
    assert "extern global int table[]" in message
    assert run(source, "-g 1 --options=-cl-std=CL3.0", table=np.int32([4, 5, 6])) == [6]


def test_named_allocations_of_a_declared_size_or_a_hidden_name(run):
    source = """extern global int gain, out[3], n;
        int outer(void) { return n; }
        kernel void k(int n) { out[2] = gain * n + outer(); }"""
    message = run(source, "-g 1 --options=-cl-std=CL3.0 n=2", status=1)
    assert "'gain'" in message and "'::n'" in message
    assert "extern global int gain\n" in message and "extern global int out[3]" in message
    assert_array_equal(run(source, "-g 1 --options=-cl-std=CL3.0 gain=30 n=2 ::n=1"), [0, 0, 61])


def test_a_device_is_chosen_by_number_or_type(run, device):
    source = "kernel void k(global int *out) { *out = 7; }"
    for name in ["0", "gpu" if device.is_gpu else "cpu"]:
        assert run(source, f"-g 1 --device {name}") == [7]


CUBE = np.arange(24, dtype="f4").reshape(2, 3, 4)


@pytest.mark.parametrize("type", ["float", "float4", "void"])
@pytest.mark.parametrize("array", [CUBE, np.asfortranarray(CUBE.astype(">f4"))], ids=["c", "f>"])
def test_order_and_byte_order_do_not_matter(run, type, array):
    out = run(untouched(type), "-g 1", out=array)
    assert out.dtype == "<f4"
    assert_array_equal(out, CUBE)


@pytest.mark.parametrize(
    ("type", "array", "want"),
    [
        ("float3", CUBE[..., :3], CUBE[..., :3]),
        ("float3", CUBE, CUBE[..., :3]),
        ("float4", CUBE.ravel(), CUBE.ravel()),
        ("float2", np.array([1 + 2j], ">c8"), [[1, 2]]),
        ("int2", np.array([(1, 2)], [(("x", "s0"), "i4"), (("y", "s1"), ">i4")]), [[1, 2]]),
        ("int2", np.array([(1, 2)], [("y", "i4"), ("x", "i4")]), [[2, 1]]),
        ("int2", np.array([(1, 2)], [("weight", "i4"), ("x", "i4")]), [[1, 2]]),
        ("double2", np.array([1 + 2j]), [[1, 2]]),
        ("uchar", np.array([True, False]), [1, 0]),
        ("half", np.float16([1.5]), [1.5]),
        ("int", np.int32(5), 5),
    ],
)
def test_other_forms_of_array(run, type, array, want):
    assert_array_equal(run(untouched(type), "-g 1", out=array), want)


def test_records_are_matched_by_name(run):
    shuffled = np.dtype([("pair", ">i2", 2), ("extra", "U3"), ("at", "f4", 3), ("tag", "i1")])
    items = np.array([((1, 2), "x", (3, 4, 5), 6), ((7, 8), "y", (9, 10, 11), 12)], shuffled)
    source = f"""{TYPES} kernel void k(global Item *in, global float *out) {{
        Item it = in[get_global_id(0)];
        out[get_global_id(0)] = it.tag + 10 * it.at.z + 1000 * it.pair[1];
    }}"""
    assert_array_equal(run(source, "-g 2", in_=items), [2056, 8122])


@pytest.mark.parametrize(
    ("type", "array", "cause"),
    [
        ("float", np.zeros(4), "holds float64, and the kernel wants float"),
        ("float", np.zeros(4, "i4"), ".astype('float32')"),
        ("uint", np.zeros(4, "i4"), "holds int32"),
        ("float2", np.zeros(4, "c16"), ".astype('complex64')"),
        ("int2", np.zeros(4, "c8"), "holds complex64, and the kernel wants int2\n"),
        ("int", np.array(["1"]), "holds text"),
        ("int", np.array([[1], [1, 2]], object), "Python objects"),
        ("int", np.zeros((0, 3), "i4"), "empty array"),
        ("float4", np.zeros((2, 3), "f4"), "wants one float4"),
        ("Item", np.zeros(8, "f4"), "wants records with the fields of Item"),
        ("Item", np.zeros(1, ITEM)[["tag", "at"]], "no field 'pair'"),
    ],
)
def test_ill_typed_array(run, type, array, cause):
    assert cause in run(untouched(type), "-g 1", status=1, out=array)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("name", ["größe", "质量"])
def test_field_names_beyond_ascii(run, name):
    source = f"""typedef struct {{ int {name}; }} S;
        kernel void k(global S *in, global int *out) {{ *out = in->{name}; }}"""
    assert_array_equal(run(source, "-g 1", in_=np.array([(7,)], [(name, "i4")])), [7])


def test_versions_and_damage_of_npy_files(run, tmp_path):
    file = tmp_path / "given.npy"
    with file.open("wb") as stream:
        np.lib.format.write_array(stream, CUBE, version=(3, 0))
    whole = file.read_bytes()
    np.savez(tmp_path / "archive.npz", CUBE)
    for contents, cause in [
        (b"", "empty"),
        (whole[:40], "cut short"),
        (whole[:-1], "cut short"),
        (whole * 2, "more than one array"),
        (whole.replace(b"shape", b"shope"), "no 'shape'"),
        ((tmp_path / "archive.npz").read_bytes(), ".npz archive"),
    ]:
        file.write_bytes(contents)
        assert cause in run(untouched("float"), "-g 1 out=given.npy", status=1)
    file.write_bytes(whole)
    assert_array_equal(run(untouched("float"), "-g 1 out=given.npy"), CUBE)


@pytest.mark.parametrize(
    ("type", "array", "want"),
    [
        ("uchar", np.uint8([[1, 2, 3], [4, 5, 6]]), [[1, 2, 3], [4, 5, 6]]),
        ("uchar", np.uint8([1, 2, 3, 4, 5, 6]), [[1, 2, 3], [4, 5, 6]]),
        ("uchar4", np.uint8([[[1, 2, 3, 4]]]), [[[1, 2, 3, 4]]]),
        ("float3", np.float32([[[-1, 0.2, 7]]]), [[[0, 51, 255]]]),
        ("float", np.float32([[0.2, np.nan]]), [[51, 0]]),
        ("int", np.int32([[-100, 0, 400]]), [[0, 51, 255]]),
    ],
)
def test_png(run, tmp_path, type, array, want):
    assert_array_equal(run(untouched(type), "-g 3,2 --save out=out.png", out=array), array)
    assert_array_equal(Image.open(tmp_path / "out.png"), want)


def test_png_needs_two_dimensions(run):
    assert "rows of pixels" in run(untouched("int"), "-g 9 --save out=out.png", status=1)


def test_wild_write_is_explained(run):
    source = "kernel void k(global int *out, long far) { out[far] = 1; }"
    assert "TENON_CHECK=1" in run(source, "-g 1 far=0x10000000000000", status=1)


@pytest.mark.cpu
def test_a_damaged_heap_is_explained(tenon, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global long *out, int i) { out[i] = -1; }")
    result = tenon("run", "k.cl", "-g", 1, "out=zeros", "i=-1", status=1)
    assert "TENON_CHECK=1" in result.stderr


def test_demo_draws_a_lit_object_on_a_dark_sky(tenon, tmp_path, repository):
    tenon("run", repository / "examples/demo.cl", "--global", "80,50", "--save", "pixels=demo.png")
    picture = np.asarray(Image.open(tmp_path / "demo.png"))
    assert picture.shape == (50, 80, 4)
    assert picture[:, :10, 0].max() < 40
    assert picture[10:30, 30:50, 0].mean() > 100
