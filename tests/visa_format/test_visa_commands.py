"""`tenon compile` and `tenon inspect` on vISA."""

import json
import re
import struct
import subprocess
from pathlib import Path

import pytest

import visa_oracle

PROGRAMS = Path(__file__).parent / "programs"

SOURCE = """
typedef struct { int scale; long bias; } Step;
kernel __attribute__((reqd_work_group_size(16, 2, 1)))
void staged(global long* out, constant int* in, local int* stage, Step step, int n) {
  local int own[40];
  stage[get_local_id(0)] = own[get_local_id(1)] = in[n];
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = (stage[n] + own[n]) * step.scale + step.bias + get_num_groups(0);
}
kernel void talks(int n) { printf("%d\\n", n); }
"""


def sections_of(path):
    data = path.read_bytes()
    (start,) = struct.unpack_from("<Q", data, 40)
    count, names = struct.unpack_from("<HH", data, 60)
    rows = [struct.unpack_from("<I20xQQ", data, start + 64 * index) for index in range(count)]
    return {
        data[rows[names][1] + name :].split(b"\0")[0].decode(): data[offset : offset + size]
        for name, offset, size in rows
    }


def validate(path):
    visa_oracle.require("ocloc", "intel-opencl-icd")
    run = subprocess.run(
        ["ocloc", "validate", "-file", path], capture_output=True, text=True, cwd=path.parent
    )
    assert run.returncode == 0 and "Binary is VALID" in run.stdout, run.stdout
    assert "problems" not in run.stdout, run.stdout
    return run.stdout


@pytest.fixture
def finaliser():
    visa_oracle.require("GenX_IR", "libigc-tools")


def test_files_are_known_by_their_contents_and_can_be_joined(tenon, tmp_path):
    first, second = (PROGRAMS / "functions.visaasm").read_text().split('.global_function "twice"')
    (tmp_path / "the kernels.txt").write_text(first)
    (tmp_path / "functions.visaasm").write_text('.global_function "twice"' + second)
    tenon("compile", "the kernels.txt", "functions.visaasm", "--target", "visa", "-o", "joined")
    tenon("compile", PROGRAMS / "functions.visaasm", "-o", "whole")
    assert (tmp_path / "joined").read_bytes() == (tmp_path / "whole").read_bytes()
    assert tenon("inspect", "joined").stdout.startswith("vISA 4.1\n")


def test_inspect_shows_tables_and_code(tenon):
    tenon("compile", PROGRAMS / "skl.visaasm", "--visa-version", "3.6", "-o", "k.isa")
    text = re.sub(" +", " ", tenon("inspect", "k.isa").stdout)
    for part in [
        "vISA 3.6\n\nkernel every_opcode\n",
        " 688 12 cm_size implicit_LOCAL_SIZE\n",
        " 39 uw 32 uw word w + 32\n",
        " 6 T6 1 SurfaceUsage=2\n",
        " (!p) goto (M1, 16) joined\n",
    ]:
        assert part in text

    report = json.loads(tenon("inspect", "k.isa", "--json").stdout)
    assert (report["format"], report["version"], report["faults"]) == ("visa", "3.6", [])
    (kernel,) = report["kernels"]
    assert kernel["attributes"]["SimdSize"] == 16
    assert kernel["variables"][7]["alias"] == {"variable": "w", "offset": 32}
    assert kernel["inputs"][1] == {"variable": "f", "offset": 288, "size": 256, "implicit_kind": 0}
    assert kernel["code"][-1] == "ret (M1, 16)"


def test_faults_stop_a_binary_but_not_text_or_inspection(tenon, tmp_path):
    (tmp_path / "k.visaasm").write_text(".kernel k\n.function main\nbarrier\n")
    (tmp_path / "k.isa").write_text("older")
    fault = "does not end with ret"
    assert fault in tenon("compile", "k.visaasm", "-o", "k.isa", status=1).stderr
    assert (tmp_path / "k.isa").read_text() == "older"
    assert tenon("compile", "k.visaasm", "-o", "k.isa", "--no-verify").stderr == ""
    assert fault in tenon("compile", "k.isa", "-o", "back.visaasm").stderr
    assert "barrier" in (tmp_path / "back.visaasm").read_text()
    assert fault in tenon("inspect", "k.isa").stdout


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("k.visaasm --arch dg2 -o k.isa", 2, "--arch is skl or tgllp for --target visa, not dg2"),
        ("k.cl --addressing bti -o k.bin", 2, "--addressing is for --target visa"),
        ("k.visaasm --simd 8 -o k.isa", 1, "k.visaasm is vISA already"),
        ("k.visaasm k.cl -o k.isa", 1, "can be joined only with vISA"),
        ("k.visaasm -o k.isa", 1, "k.visaasm:2:1: instruction nonsense is unknown"),
        ("empty.isa -o k.isa", 1, "empty.isa: not a vISA binary"),
    ],
)
def test_mistakes_are_named(tenon, tmp_path, words, status, message):
    (tmp_path / "k.visaasm").write_text(".kernel k\nnonsense\n")
    (tmp_path / "k.cl").write_text(SOURCE)
    (tmp_path / "empty.isa").touch()
    assert message in tenon("compile", *words.split(), status=status).stderr


def test_a_zebin_holds_the_finalisers_code(tenon, tmp_path, finaliser):
    notes = tenon("compile", PROGRAMS / "skl.visaasm", "-o", "k.zebin").stderr
    assert "does not say what its inputs are" in notes
    tenon("compile", PROGRAMS / "skl.visaasm", "-o", "k.isa")
    verdict = visa_oracle.finalise(tmp_path / "k.isa", "skl", visa_oracle.zebin_options("skl"))
    expected = verdict.kernels["every_opcode"].code
    code = sections_of(tmp_path / "k.zebin")[".text.every_opcode"]
    assert code == expected.ljust(len(code), b"\0") and len(code) >= len(expected) + 128
    validate(tmp_path / "k.zebin")

    tenon("compile", PROGRAMS / "functions.visaasm", "-o", "k.zebin")
    assert "contains 2 kernels" in validate(tmp_path / "k.zebin")


@pytest.mark.parametrize("arch", ["skl", "tgllp"])
def test_a_load_stays_after_a_store_through_another_index(tenon, tmp_path, finaliser, arch):
    (tmp_path / "k.cl").write_text(
        "kernel void k(global int* a, global int* b, global int* out) {"
        "  size_t i = get_global_id(0); a[i] = 1; out[i] = b[i]; }"
    )
    for output in ("k.isa", "k.zebin"):
        tenon("compile", "k.cl", "--arch", arch, "--addressing", "bti", "-o", output)
    kernel = visa_oracle.check(tmp_path / "k.isa", arch, visa_oracle.zebin_options(arch))["k"]
    assert sections_of(tmp_path / "k.zebin")[".text.k"].startswith(kernel.code)
    # A message's descriptor ends with its index.
    indices = re.findall(r"^ *send\S* .* 0x[0-9A-F]{5,6}(0[0-2])\b", kernel.assembly, re.MULTILINE)
    assert indices == ["00", "01", "02"]


def test_a_zebin_asks_for_room_to_spill(tenon, tmp_path, finaliser):
    names = [f"v{index}" for index in range(80)]
    lines = [".kernel k", ".decl at v_type=G type=ud num_elts=16", ".input at offset=32"]
    lines += [f".decl {name} v_type=G type=ud num_elts=16" for name in names]
    lines += [".kernel_attr SimdSize=16", ".function main"]
    lines += [f"gather_scaled.4 (16) %slm 0:ud at.0 {name}.0" for name in names] + ["barrier"]
    lines += [f"scatter_scaled.4 (16) %slm 0:ud at.0 {name}.0" for name in names] + ["ret (1)"]
    (tmp_path / "k.visaasm").write_text("\n".join(lines))
    assert "each thread spills" in tenon("compile", "k.visaasm", "-o", "k.zebin").stderr
    info = sections_of(tmp_path / "k.zebin")[".ze_info"].decode()
    size = re.search(r"type: scratch\s+usage: single_space\s+size: (\d+)", info)
    assert int(size[1]) >= 80 * 64 - 128 * 32
    assert "barrier_count: 1" in info
    validate(tmp_path / "k.zebin")


def test_the_finalisers_refusal_and_absence_are_reported(tenon, tmp_path, finaliser):
    words = ["compile", PROGRAMS / "tgllp.visaasm", "-o", "k.zebin"]
    refusal = tenon(*words, status=1).stderr
    assert "rol (M1, 8)" in refusal and "kernel 'newer': GenX_IR refused it for skl" in refusal
    assert "libigc-tools" in tenon(*words, status=1, env={"PATH": str(tmp_path)}).stderr
    assert not (tmp_path / "k.zebin").exists()


def test_a_file_cannot_make_the_finaliser_write_elsewhere(tenon, tmp_path, finaliser):
    (tmp_path / "k.visaasm").write_text(
        f'.kernel k\n.kernel_attr SimdSize=8\n.kernel_attr OutputAsmPath="{tmp_path}/stray"\n'
        ".function main\nret (1)\n"
    )
    (tmp_path / "work").mkdir()
    tenon("compile", "k.visaasm", "-o", "k.zebin", env={"TMPDIR": str(tmp_path / "work")})
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["k.visaasm", "k.zebin", "work"]


@pytest.mark.parametrize("arch, addressing", [("skl", "a64"), ("tgllp", "bti")])
def test_a_compiled_zebin_describes_its_arguments(tenon, tmp_path, finaliser, arch, addressing):
    (tmp_path / "k.cl").write_text(SOURCE)
    options = ["--target", "visa", "--arch", arch, "--addressing", addressing]
    notes = tenon("compile", "k.cl", *options, "-o", "k.zebin").stderr
    assert re.findall(r"kernel '(\w+)'.* as argument (\d)", notes) == [
        ("talks", "1"),
        ("talks", "2"),
    ]
    validate(tmp_path / "k.zebin")

    tenon("compile", "k.cl", *options, "-o", "k.isa")
    staged = json.loads(tenon("inspect", "k.isa", "--json").stdout)["kernels"][0]
    sections = sections_of(tmp_path / "k.zebin")
    assert sections[".note.intelgt.compat"][20] == {"skl": 18, "tgllp": 29}[arch]
    info = " ".join(sections[".ze_info"].decode().split("- name:")[1].split())

    def entry(kind, variable):
        (found,) = (each for each in staged["inputs"] if each["variable"].startswith(variable))
        return f"arg_type: {kind} offset: {found['offset'] - 128} size: {found['size']}"

    for part in [
        entry("arg_bypointer", "tenon_argument_0") + " arg_index: 0 addrmode: stateless",
        entry("arg_bypointer", "tenon_local_2") + " arg_index: 2 addrmode: slm",
        entry("arg_byvalue", "tenon_value_4") + " arg_index: 4",
        entry("group_count", "tenon_group_count"),
        "arg_type: local_id offset: 0 size: 96",
        "barrier_count: 1",
        "disable_mid_thread_preemption: true",
        f"slm_size: {staged['launch']['local_bytes']}",
        "required_work_group_size: [ 16, 2, 1 ]",
    ]:
        assert part in info
    indices = re.findall(r"bti_value: \d+ arg_index: (\d)", info)
    assert indices == (["0", "1"] if addressing == "bti" else [])
