"""Each file in lowering/ says on its first line how to lower it, and FileCheck judges the IR."""

import subprocess
from pathlib import Path

import pytest

FILES = sorted((Path(__file__).parent / "lowering").glob("*.cl"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_lowered_ir(build_folder, path):
    mode, *options = path.read_text().splitlines()[0].removeprefix("// RUN:").split()
    lowered = subprocess.run(
        [build_folder / "tenon-compiler", mode, path, *options], capture_output=True, text=True
    )
    assert lowered.returncode == 0, lowered.stderr
    judged = subprocess.run(
        ["FileCheck-22", path], input=lowered.stdout, capture_output=True, text=True
    )
    assert judged.returncode == 0, judged.stderr
