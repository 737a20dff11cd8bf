import re
import shutil
import subprocess

import numpy as np
import pytest

MAIN = """int twice(int);
kernel void k(global int *out) { out[get_global_id(0)] = twice(get_global_id(0)) + BASE; }"""
HELLO = 'kernel void k() { printf("hello\\n"); }'
LOOKUP = """kernel void plain(global int *a) { a[get_global_id(0)] += 1; }
kernel void lookup(global int *a, global const int *table) {
\tsize_t i = get_global_id(0);
\ta[i] = table[a[i]];
}"""


def test_linked_binary_runs_in_a_host_program(tenon, tmp_path, device):
    (tmp_path / "main.cl").write_text(MAIN)
    (tmp_path / "twice.cl").write_text("int twice(int x) { return 2 * x; }")
    tenon("compile", "main.cl", "twice.cl", "--target", "cpu", "-DBASE=5", "-o", "k.bin")
    binary = (tmp_path / "k.bin").read_bytes()
    program = device.cl.Program(device.context, [device.device], [binary]).build()
    out = np.zeros(70, np.int32)
    device.run(program.k, (70,), None, out)
    assert out.tolist() == list(range(5, 145, 2))


def test_binary_runs_without_the_compiler(tenon, tmp_path, build_folder):
    (tmp_path / "k.cl").write_text(HELLO)
    tenon("compile", "k.cl", "--cpu", "nehalem", "-o", "k.bin")
    alone = shutil.copy(build_folder / "tenon", tmp_path)

    def run(file):
        return subprocess.run(
            [alone, "run", tmp_path / file, "-g1"], capture_output=True, text=True
        )

    assert run("k.bin").stdout == "hello\n"
    assert "tenon-compiler is missing" in run("k.cl").stderr


def test_cut_binary_is_refused_by_name(tenon, tmp_path):
    (tmp_path / "k.cl").write_text(HELLO)
    tenon("compile", "k.cl", "-o", "k.bin")
    binary = tmp_path / "k.bin"
    binary.write_bytes(binary.read_bytes()[:-9])
    assert re.search("k.bin: .*cut", tenon("run", "k.bin", "-g1", status=1).stderr)


def test_failed_compile_loses_nothing(tenon, tmp_path):
    (tmp_path / "main.cl").write_text(MAIN)
    (tmp_path / "k.bin").write_text("earlier")
    assert "twice" in tenon("compile", "main.cl", "-DBASE=0", "-o", "k.bin", status=1).stderr
    assert "overwrite" in tenon("compile", "main.cl", "-o", "./main.cl", status=1).stderr
    assert (tmp_path / "k.bin").read_text() == "earlier"
    assert (tmp_path / "main.cl").read_text() == MAIN


def test_cache_is_shown_and_cleared(tenon, tmp_path):
    env = {"TENON_CACHE_DIR": str(tmp_path / "cache"), "TENON_CACHE": "1"}

    def entries(*words):
        return int(re.search(r"entries +(\d+)", tenon("cache", *words, env=env).stdout)[1])

    assert entries() == 0
    (tmp_path / "k.cl").write_text(HELLO)
    tenon("run", "k.cl", "-g1", env=env)
    assert entries() > 0
    (tmp_path / "cache/notes.txt").write_text("not Tenon's")
    assert entries("clear") == 0
    assert [file.name for file in (tmp_path / "cache").iterdir()] == ["notes.txt"]
    assert "off" in tenon("cache", env={"TENON_CACHE": "0"}).stdout


@pytest.mark.parametrize("words, architecture", [([], "sm_70"), (["--arch", "sm_90"], "sm_90")])
def test_ptx_holds_every_kernel(tenon, tmp_path, words, architecture):
    (tmp_path / "k.cl").write_text(LOOKUP)
    tenon("compile", "k.cl", "--target", "ptx", *words, "-o", "k.ptx")
    text = (tmp_path / "k.ptx").read_text()
    assert re.findall(r"^\.target (\w+)", text, re.MULTILINE) == [architecture]
    assert re.findall(r"\.entry (\w+)", text) == ["plain", "lookup"]


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("--target ptx --arch sm_35 -o k.ptx", 1, "sm_35"),
        ("--arch sm_90 -o k.ptx", 2, "--arch is for --target ptx"),
        ("--target ptx --cpu haswell -o k.ptx", 2, "--cpu is for --target cpu"),
        ("--target ptx", 2, "--output is required"),
    ],
)
def test_mistaken_targets_are_named(tenon, tmp_path, words, status, message):
    (tmp_path / "k.cl").write_text(LOOKUP)
    assert message in tenon("compile", "k.cl", *words.split(), status=status).stderr
    assert not (tmp_path / "k.ptx").exists()


def test_explain_gives_widths_and_slow_lines(tenon, tmp_path):
    (tmp_path / "k.cl").write_text(LOOKUP, newline="\r\n")
    words = ["compile", "k.cl", "--explain", "--cpu", "haswell"]
    assert re.fullmatch(
        r"kernel plain: width 8, along dimension 0\n"
        r"kernel lookup: width 8, along dimension 0\n"
        r"  k\.cl:4: a\[i\] = table\[a\[i\]\];\n"
        r"    gather: .+\n"
        r"      hint: .+\n",
        tenon(*words, env={"TENON_WIDTH": "8"}).stdout,
    )
    assert [file.name for file in tmp_path.iterdir()] == ["k.cl"]
