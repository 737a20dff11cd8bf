import re
import shutil
import subprocess

import numpy as np

MAIN = """int twice(int);
kernel void k(global int *out) { out[get_global_id(0)] = twice(get_global_id(0)) + BASE; }"""
HELLO = 'kernel void k() { printf("hello\\n"); }'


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
