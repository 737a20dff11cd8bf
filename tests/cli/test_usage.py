import re
import subprocess

import numpy as np
import pytest


def test_version(tenon):
    assert re.fullmatch(r"tenon \d+\.\d+\.\d+\n", tenon("--version").stdout)


def test_every_listed_command_has_help(tenon):
    commands = re.findall(r"^  (\w+) ", tenon("--help").stdout, re.MULTILINE)
    assert commands
    for command in commands:
        assert f"Usage: tenon {command}" in tenon(command, "--help").stdout


def test_unknown_command_lists_the_others(tenon):
    message = tenon("rnu", status=2).stderr
    assert "there is no command 'rnu'" in message
    assert "version" in message


def test_unknown_option_is_a_usage_error(tenon):
    assert "--frobnicate" in tenon("version", "--frobnicate", status=2).stderr


def test_output_that_cannot_be_written_is_a_failure(build_folder):
    with open("/dev/full", "w") as full:
        command = [build_folder / "tenon", "completion", "bash"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "cannot write the output" in result.stderr


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_a_command_does_its_work_without_stderr(build_folder, tmp_path, redirection):
    (tmp_path / "k.cl").write_text("kernel void k(global int *out) { *out = 7; }")

    def status_of(words):
        command = ["sh", "-c", f'"$0" {words} {redirection}', build_folder / "tenon"]
        return subprocess.run(command, cwd=tmp_path).returncode

    assert status_of("run k.cl -g 1 --save out=out.npy") == 0
    assert list(np.load(tmp_path / "out.npy")) == [7]
    assert [status_of(words) for words in ("run absent.cl -g 1", "rnu", "")] == [1, 2, 2]


def test_output_to_stdout_keeps_what_its_file_holds(build_folder, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    (tmp_path / "log").write_text("earlier\n")
    command = [build_folder / "tenon", "compile", "k.cl", "--target", "ptx", "-o", "/dev/stdout"]
    with (tmp_path / "log").open("a") as log:
        subprocess.run(command, cwd=tmp_path, stdout=log, check=True)
    assert re.fullmatch(r"earlier\n.*\.entry k\b.*", (tmp_path / "log").read_text(), re.S)


def test_likely_mistakes_are_named(tenon, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    assert "--target ptx" in tenon("compile", "k.cl", "-o", "k.ptx").stderr
    (tmp_path / "k.zebin").write_bytes(b"\x7fELF" + bytes(60))
    assert "an ELF file" in tenon("compile", "k.zebin", "-o", "k.isa", status=1).stderr
    words = ["run", "k.cl", "-g", 1, "--device", "gpu"]
    assert "`tenon devices`" in tenon(*words, status=1, env={"TENON_DEVICES": "cpu"}).stderr


def test_a_mistyped_program_leaves_the_earlier_trace(tenon, tmp_path):
    (tmp_path / "old.json").write_text("[1]")
    for program in ("pyhton3", "./old.json"):
        message = tenon("profile", "-o", "old.json", "--", program, status=1).stderr
        assert f"cannot run {program}" in message
        assert (tmp_path / "old.json").read_text() == "[1]"
