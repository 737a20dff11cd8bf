import json
import subprocess

import numpy as np
import pytest

SOURCE = """
typedef struct { float mass; float3 position; int id; } Particle;
struct Unused {
    char tag;
    struct { short low, high; } ranges[2];
    union { int whole; uchar parts[4]; };
};
typedef struct { int first; Particle all[1000000]; } World;
kernel void step(Particle p, global World* world) { world->all[0] = p; }
// The last line has no end"""


@pytest.fixture
def layout(tenon, tmp_path):
    (tmp_path / "my types.cl").write_bytes(b"\xef\xbb\xbf" + SOURCE.replace("\n", "\r\n").encode())
    return lambda *args, **options: tenon("layout", "my types.cl", *args, **options)


def test_json_has_top_level_fields_in_order(layout):
    result = json.loads(layout("--type", "Particle", "--json").stdout)
    assert (result["size"], result["align"]) == (48, 16)
    fields = [(f["name"], f["offset"], f["size"], f["type"]) for f in result["fields"]]
    assert fields == [("mass", 0, 4, "float"), ("position", 16, 16, "float3"), ("id", 32, 4, "int")]


@pytest.mark.parametrize(
    ("name", "size"), [("struct Unused", 16), ("Unused", 16), ("double3", 32), ("Particle[2]", 96)]
)
def test_any_type_that_the_file_can_name(layout, name, size):
    assert json.loads(layout("--type", name, "--json").stdout)["size"] == size


def test_two_rule_sets_side_by_side(layout):
    lines = layout("--type", "Particle", "--rules", "opencl,x86_64").stdout.splitlines()
    rows = [" ".join(line.split()) for line in lines]
    assert "a float mass 0 4 0 4" in rows
    assert ". (padding) 4 12" in rows
    assert "b float3 position 16 16 4 12 *" in rows
    assert "0 aaaa .... .... .... aaaa bbbb bbbb bbbb *" in rows
    assert "16 bbbb bbbb bbbb .... cccc *" in rows


def test_the_kernels_structs_by_default_and_large_ones_in_brief(layout):
    text = layout().stdout
    assert "Particle under opencl rules: 48 bytes" in text
    assert "World under opencl rules: 48000016 bytes" in text
    assert "Unused" not in text
    assert len(text.splitlines()) < 50


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (
            ["--type", "Partcle"],
            "defines no type 'Partcle' outside its functions; its kernels take",
        ),
        (["--rules", "arm"], "there is no rule set 'arm'"),
        (["--type", "Unused", "--rules", "std430"], "std430 rules cannot express `Unused` (union)"),
        (["--type", "int", "--emit", "c"], "int is neither"),
        (["--type", "Particle", "-DParticle=1"], "my types.cl:2:"),
    ],
)
def test_mistakes_are_named(layout, args, message):
    result = layout(*args, status=1)
    assert message in result.stderr
    assert not result.stdout


def test_an_emitted_dtype_reaches_a_kernel(layout, device):
    dtypes = {}
    exec(layout("--type", "Particle", "--type", "Unused", "--emit", "numpy").stdout, dtypes)
    particles = np.zeros(2, dtypes["Particle"])
    particles[1] = (1.5, (2, 3, 4), 5)
    unused = np.zeros(1, dtypes["Unused"])
    kernel = device.program(
        SOURCE
        + """
        kernel void copy(global Particle* p, global struct Unused* u) {
            u->ranges[1].high = p[1].position.z;
            u->parts[1] = p[1].id;
        }"""
    ).copy
    device.run(kernel, (1,), None, particles, unused)
    assert (unused[0]["ranges"][1]["high"], unused[0]["whole"]) == (4, 5 << 8)


@pytest.mark.parametrize("compiler", ["clang-22", "clang++-22"])
def test_an_emitted_header_avoids_keywords(tenon, tmp_path, compiler):
    source = "typedef struct { char class_; int class; union { int new; float this; }; } template;"
    (tmp_path / "k.cl").write_text(source)
    header = tenon("layout", "k.cl", "--type", "template", "--emit", "c").stdout
    uses = "TENON_ASSERT(offsetof(template_, class__) == 4 && offsetof(template_, this_) == 8);"
    command = [compiler, "-fsyntax-only", "-x", "c++" if "++" in compiler else "c", "-"]
    subprocess.run(command, input=header + uses, text=True, check=True)


@pytest.mark.parametrize("language", ["c", "c++"])
def test_an_emitted_header_allows_a_member_named_after_its_type(tenon, tmp_path, language):
    (tmp_path / "k.cl").write_text("struct v { float x, y; }; struct ray { struct v v, along; };")
    header = tenon("layout", "k.cl", "--type", "ray", "--emit", "c").stdout
    uses = "TENON_ASSERT(offsetof(ray, v.y) == 4 && offsetof(ray, along.y) == 12);"
    command = ["clang-22", "-fsyntax-only", "-x", language, "-"]
    subprocess.run(command, input=header + uses, text=True, check=True)
