"""What a person at a terminal gets: completion, the man page and progress."""

import contextlib
import os
import pty
import re
import select
import shutil
import subprocess

import pytest


@pytest.fixture
def path(build_folder):
    return {"PATH": f"{build_folder}:{os.environ['PATH']}"}


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        (["pr"], ["profile"]),
        (["run", "k.cl", "--gl"], ["--global"]),
        (["layout", "--emit", ""], ["c", "numpy"]),
        (["layout", "--emit", "=", "n"], ["numpy"]),
        (["cache", "c"], ["clear"]),
        (["run", ""], []),
        (["check", "--", "ls", "--r"], []),
        (["absent", "--"], []),
    ],
)
def test_offers(tenon, words, offers):
    assert tenon("completion", "--after", "--", *words).stdout.split() == offers


class Terminal:
    def __init__(self, command, folder, env):
        self.end, theirs = pty.openpty()
        environment = os.environ | {"TERM": "vt100", "HOME": str(folder)} | env
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            cwd=folder,
            env=environment,
            **dict.fromkeys(["stdin", "stdout", "stderr"], theirs),
        )
        os.close(theirs)
        self.shown = ""

    def type(self, text):
        os.write(self.end, text.encode())

    def expect(self, pattern):
        while not re.search(pattern, self.shown):
            assert select.select([self.end], [], [], 120)[0], self.shown
            self.shown += os.read(self.end, 4096).decode(errors="replace")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.end)


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", 'eval "$(tenon completion bash)"'),
        ("zsh -f", 'autoload compinit; compinit -u -D; eval "$(tenon completion zsh)"'),
        ("fish --no-config", "tenon completion fish | source"),
    ],
    ids=["bash", "zsh", "fish"],
)
def test_tab_completes_in_a_shell(tmp_path, path, shell, setup):
    (tmp_path / "kernels.cl").write_text("kernel void k(global struct { int found; } *a) {}")
    with contextlib.closing(Terminal(shell.split(), tmp_path, path)) as terminal:
        terminal.type(f"{setup}; echo re''ady\n")
        terminal.expect("ready")
        terminal.type("tenon lay\tker\t--em\tnu\t\n")
        terminal.expect(r'"names": \["found"\]')


def test_the_man_page_has_every_option(tenon, repository):
    page = tenon("manual").stdout
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=100n"]
    result = subprocess.run(groff, input=page, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    for command in re.findall(r"^  (\w+) ", tenon("--help").stdout, re.MULTILINE):
        section = re.search(rf"^   tenon {command}\b.*?(?=^ {{0,3}}\S)", result.stdout, re.M | re.S)
        options = set(re.findall(r"--\w+", tenon(command, "--help").stdout)) - {"--help"}
        assert options <= set(re.findall(r"--\w+", section[0]))
    for variable in re.findall(r"TENON_\w+", page):
        assert f"`{variable}`" in (repository / "docs/driver.md").read_text()


def test_a_long_build_shows_progress_and_erases_it(tmp_path, build_folder):
    # This compiler waits until the test has seen the line.
    shutil.copy(build_folder / "tenon", tmp_path)
    os.mkfifo(tmp_path / "gate")
    compiler = tmp_path / "tenon-compiler"
    compiler.write_text(f"#!/bin/sh\ncat '{tmp_path}/gate'\nexec '{build_folder}/tenon-compiler'\n")
    compiler.chmod(0o755)
    (tmp_path / "slow.cl").write_text("kernel void k() {}")
    with contextlib.closing(Terminal(["./tenon", "inspect", "slow.cl"], tmp_path, {})) as terminal:
        try:
            terminal.expect(r"\[\d+\.\d s\] building slow\.cl")
        finally:
            (tmp_path / "gate").write_text("")
        terminal.expect(r"slow\.cl\r\x1b\[Kkernel k")
