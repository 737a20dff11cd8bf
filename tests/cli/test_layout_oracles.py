"""Our layouts of 2,000 random types against Clang's and glslang's, in one run of each."""

import json
import re
import subprocess

import pytest

from random_types import HOST_PRELUDE, OPENCL_PRELUDE, random_records

RECORDS = random_records(2000, seed=1)
SPIR = ["-x", "cl", "--target=spir64", "-cl-std=CL1.2"]
CLANG_RULES = {
    "opencl": (SPIR, OPENCL_PRELUDE, "opencl"),
    "align8": (SPIR, OPENCL_PRELUDE + "#pragma pack(8)\n", "opencl"),
    "align4": (SPIR, OPENCL_PRELUDE + "#pragma pack(4)\n", "opencl"),
    "x86_64": (["-x", "c", "--target=x86_64-linux-gnu"], HOST_PRELUDE, "host"),
    "i386": (["-x", "c", "--target=i386-linux-gnu"], HOST_PRELUDE, "host"),
    "msvc": (["-x", "c", "--target=x86_64-pc-windows-msvc"], HOST_PRELUDE, "host"),
    "packed": (
        ["-x", "c", "--target=x86_64-linux-gnu", "-fpack-struct=1", "-D__attribute__(x)="],
        HOST_PRELUDE,
        "host",
    ),
}
GLSL_PRELUDE = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_scalar_block_layout : require
"""


def declarations(records, language, largest_pack=16):
    return "".join(record.declaration(language, largest_pack) for record in records)


@pytest.fixture
def layout(tenon, tmp_path):
    def run(records, *args, status=0):
        (tmp_path / "types.cl").write_text(OPENCL_PRELUDE + declarations(records, "opencl"))
        types = [f"--type={record.name}" for record in records]
        return tenon("layout", "types.cl", *types, *args, status=status).stdout

    return run


def check_with_clang(flags, source):
    command = ["clang-22", "-fsyntax-only", "-w", *flags, "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[:3000]


@pytest.mark.parametrize("rules", CLANG_RULES)
def test_layouts_equal_clangs(layout, rules):
    flags, prelude, language = CLANG_RULES[rules]
    layouts = json.loads(layout(RECORDS, "--rules", rules, "--json"))
    facts = []
    for record, ours in zip(RECORDS, layouts, strict=True):
        name = record.name
        facts += [f"sizeof({name}) == {ours['size']}", f"_Alignof({name}) == {ours['align']}"]
        assert len(ours["fields"]) == len(record.members)
        for field in ours["fields"]:
            facts.append(f"__builtin_offsetof({name}, {field['name']}) == {field['offset']}")
            facts.append(f"sizeof((({name}*)0)->{field['name']}) == {field['size']}")
    assertions = "".join(f'_Static_assert({fact}, "");\n' for fact in facts)
    # A type's own pragma would replace the one that stands for the rule set.
    largest_pack = {"align8": 8, "align4": 4, "packed": 1}.get(rules, 16)
    check_with_clang(flags, prelude + declarations(RECORDS, language, largest_pack) + assertions)


def glslang_layouts(records, rules, folder):
    """By name: each member's offset and array strides, then the offset of a byte after the struct,
    and that of the struct after a byte."""
    source = GLSL_PRELUDE + declarations(records, "glsl")
    for record in records:
        name = record.name
        source += f"struct After{name} {{ {name} value; int8_t byte; }};\n"
        source += f"struct Before{name} {{ int8_t byte; {name} value; }};\n"
    members = " ".join(f"After{r.name} a{r.name}; Before{r.name} b{r.name};" for r in records)
    source += f"layout({rules}, binding = 0) buffer All {{ {members} }};\nvoid main() {{}}\n"
    (folder / "types.comp").write_text(source)
    command = ["glslangValidator", "-V", "-H", "types.comp"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[:3000]

    def pairs(pattern):
        return dict(re.findall(pattern, result.stdout))

    offsets = pairs(r"MemberDecorate \d+\((\w+\) \d+) Offset (\d+)")
    strides = pairs(r"Decorate (\d+) ArrayStride (\d+)")
    elements = pairs(r"(\d+): +TypeArray (\d+)")
    member_types = pairs(r"\((\w+)\): +TypeStruct (.*)")

    def strides_of(type_id):
        return (
            [int(strides[type_id]), *strides_of(elements[type_id])] if type_id in elements else []
        )

    return {
        name: (
            [
                (int(offsets[f"{name}) {index}"]), strides_of(member))
                for index, member in enumerate(member_types[name].split())
            ],
            int(offsets[f"After{name}) 1"]),
            int(offsets[f"Before{name}) 1"]),
        )
        for name in (record.name for record in records)
    }


def array_strides(ours):
    return [ours["stride"], *array_strides(ours["element"])] if ours["kind"] == "array" else []


@pytest.mark.parametrize("rules", ["std140", "std430", "scalar"])
def test_layouts_equal_glslangs(layout, tmp_path, rules):
    layouts = json.loads(layout(RECORDS, "--rules", rules, "--json", status=1))
    expected = glslang_layouts([r for r in RECORDS if r.in_glsl], rules, tmp_path)
    assert len(expected) > 1000
    for record, ours in zip(RECORDS, layouts, strict=True):
        if record.in_glsl:
            fields = [(field["offset"], array_strides(field)) for field in ours["fields"]]
            assert (fields, ours["size"], ours["align"]) == expected[record.name], record
        else:
            assert f"{rules} rules cannot express `{record.name}" in ours["error"]


@pytest.mark.parametrize(
    "flags",
    [
        ["-x", "c", "--target=i386-linux-gnu", "-std=c11"],
        ["-x", "c++", "--target=x86_64-linux-gnu", "-std=c++11"],
    ],
)
def test_emitted_headers_hold_on_any_host(layout, flags):
    records = RECORDS[:300]
    header = layout(records, "--emit", "c")
    for ours in json.loads(layout(records, "--json")):
        assert f"TENON_ASSERT(sizeof({ours['name']}) == {ours['size']});" in header
        header += f"TENON_ASSERT(__alignof__({ours['name']}) == {ours['align']});\n"
    check_with_clang([*flags, "-ffreestanding"], header)


def test_emitted_dtypes_match(layout):
    records = RECORDS[:300]
    dtypes = {}
    exec(layout(records, "--emit", "numpy"), dtypes)
    for ours in json.loads(layout(records, "--json")):
        dtype = dtypes[ours["name"]]
        assert dtype.itemsize == ours["size"]
        for field in ours["fields"]:
            member, offset = dtype.fields[field["name"]]
            vector = field["kind"] == "vector"
            size = field["count"] * field["stride"] if vector else field["size"]
            assert (offset, member.itemsize) == (field["offset"], size)
