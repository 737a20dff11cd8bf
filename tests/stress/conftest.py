"""The tests here run briefly, or at full length with TENON_STRESS=long, as `./dev stress` does."""

import os
import subprocess

import pytest

IS_LONG = os.environ.get("TENON_STRESS") == "long"


@pytest.fixture(scope="session")
def scale():
    """Chooses the amount for a brief run, or that for a long one."""
    return lambda brief, long: long if IS_LONG else brief


class Stress:
    """Runs the programs of this folder, on the CPU device and a cache of their own."""

    def __init__(self, build_folder, cache):
        self.folder = build_folder / "tests"
        self.cache = cache

    def start(self, *words, program="stress_host", before=(), **env):
        return subprocess.Popen(
            [*before, self.folder / program, *map(str, words)],
            env=os.environ | {"TENON_DEVICES": "cpu", "TENON_CACHE_DIR": str(self.cache)} | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def finish(self, process, status=0):
        """Returns its figures. A compiler that outlived it would keep its stderr open."""
        try:
            output, self.told = process.communicate(timeout=3600 if IS_LONG else 300)
        finally:
            process.kill()
        assert process.returncode == status, self.told
        lines = (line.split(": ") for line in output.splitlines())
        figures = {name: int(value) for name, value in lines}
        self.cpu_ms = figures.pop("CPU ms", None)
        return figures

    def run(self, *words, status=0, **keywords):
        return self.finish(self.start(*words, **keywords), status)

    def measure(self, *words, **keywords):
        """The same, and `pytest -s` shows the figures."""
        figures = self.run(*words, **keywords)
        print(f"\n{' '.join(map(str, words))}: {figures}, CPU ms: {self.cpu_ms}")
        return figures


@pytest.fixture
def stress(build_folder, tmp_path):
    return Stress(build_folder, tmp_path / "cache")
