"""Files as people really save them, and names that are not plain words."""

import json
import os
import subprocess

import numpy as np
import pytest

HEADER = """// Définitions
#pragma once
#define VALUE \\
    21
typedef struct { int id; float3 at; } Item;
"""
SOURCE = """#include "defs.h" // Größe in µm
kernel void show(global Item *items) {
    /* a block
       comment */
    printf("%d %d line %d", 2 * VALUE, (int)sizeof(Item), __LINE__);
} // the end
"""
FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "latin1": lambda text: text.encode("latin-1"),
    "unended": lambda text: text.rstrip().encode(),
    "all": lambda text: b"\xef\xbb\xbf" + text.rstrip().replace("\n", "\r\n").encode("latin-1"),
}
ODD_FOLDER = os.fsdecode(b'my "files" \\ caf\xe9 (*) $x')


@pytest.mark.parametrize("form", FORMS)
def test_a_source_and_its_header_in_any_form(tenon, tmp_path, form):
    (tmp_path / ODD_FOLDER).mkdir()
    (tmp_path / ODD_FOLDER / "defs.h").write_bytes(FORMS[form](HEADER))
    (tmp_path / "my kernel.cl").write_bytes(FORMS[form](SOURCE))
    words = ["my kernel.cl", "-I", ODD_FOLDER]
    assert tenon("run", *words, "-g", 1, "items=zeros").stdout == "42 32 line 5"
    assert json.loads(tenon("layout", *words, "--type", "Item", "--json").stdout)["size"] == 32


@pytest.mark.parametrize("command", ["run k.cl -g 1", "layout k.cl", "inspect k.cl"])
def test_utf16_is_named_as_the_cause(tenon, tmp_path, command):
    (tmp_path / "k.cl").write_text("kernel void k() {}", encoding="utf-16")
    assert "UTF-16" in tenon(*command.split(), status=1).stderr


@pytest.mark.cpu
def test_explain_quotes_the_line_without_its_marks(tenon, tmp_path):
    line = "kernel void k(global int *a) { a[get_global_id(0)] = a[a[get_global_id(0)]]; }"
    (tmp_path / "k.cl").write_bytes(FORMS["all"](f"{line}\n//"))
    assert f"k.cl:1: {line}\n" in tenon("compile", "k.cl", "--explain").stdout


MEMBERS = ['a"b', "x; int y", "c'\\\n\x1b[2J", "while", "9", "same", "same", "INT8_MAX", "größe"]


@pytest.fixture
def odd_module(tmp_path):
    """SPIR-V allows any text as a name."""

    def quoted(name):
        return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'

    names = "\n".join(f"OpMemberName %record {i} {quoted(n)}" for i, n in enumerate(MEMBERS))
    text = f"""OpCapability Addresses
        OpCapability Kernel
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k {quoted('k "*/' + chr(10))}
        OpName %record "2 */ if"
        {names}
        %void = OpTypeVoid
        %uint = OpTypeInt 32 0
        %record = OpTypeStruct {"%uint " * len(MEMBERS)}
        %pointer = OpTypePointer CrossWorkgroup %record
        %signature = OpTypeFunction %void %pointer
        %k = OpFunction %void None %signature
        %all = OpFunctionParameter %pointer
        %entry = OpLabel
        OpReturn
        OpFunctionEnd"""
    command = ["spirv-as", "--target-env", "spv1.2", "-o", tmp_path / "odd.spv", "-"]
    subprocess.run(command, input=text.encode(), check=True)
    return "odd.spv"


@pytest.mark.parametrize("language", ["c", "c++"])
def test_odd_names_give_a_header_that_compiles(tenon, odd_module, language):
    header = tenon("layout", odd_module, "--emit", "c").stdout
    uses = "TENON_ASSERT(offsetof(_2____if, x__int_y) == 4 && offsetof(_2____if, same_) == 24);"
    command = ["clang-22", "-fsyntax-only", "-x", language, "-"]
    subprocess.run(command, input=header + uses, text=True, check=True)


def test_odd_names_stay_text(tenon, odd_module, tmp_path):
    declared = {}
    exec(tenon("layout", odd_module, "--emit", "numpy").stdout, declared)
    assert list(declared["_2____if"].names) == [*MEMBERS[:6], "same_", *MEMBERS[7:]]

    (record,) = json.loads(tenon("layout", odd_module, "--json").stdout)
    assert [field["name"] for field in record["fields"]] == MEMBERS
    assert "\x1b" not in tenon("layout", odd_module).stdout

    (kernel,) = json.loads(tenon("inspect", odd_module, "--json").stdout)["kernels"]
    tenon("run", odd_module, "-g", 1, "arg0=zeros", env={"TENON_TRACE": "trace.json"})
    events = json.loads((tmp_path / "trace.json").read_text())
    assert {kernel["name"]} == {e["name"] for e in events if e.get("cat") == "build"} == {'k "*/\n'}


def test_odd_names_are_saved_as_numpy_reads_them(tenon, odd_module, tmp_path):
    code = (tmp_path / odd_module).read_bytes()
    (tmp_path / odd_module).write_bytes(code.replace(b"same", b"once", 1))
    tenon("run", odd_module, "-g", 1, "--save", "arg0=out.npy")
    assert list(np.load(tmp_path / "out.npy").dtype.names) == [*MEMBERS[:5], "once", *MEMBERS[6:]]
