"""Checked mode reports each planted fault, with its place, and nothing in valid kernels."""

import functools
import json
import os
import re
import subprocess
import sys

import pytest

import planted_faults
from planted_faults import BOUNDS, RACES, VALID


@functools.cache
def outcomes(level):
    result = subprocess.run(
        [sys.executable, "-B", planted_faults.__file__],
        env=os.environ | {"TENON_CHECK": level},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("level", "name"),
    [("1", name) for name in BOUNDS]
    + [pytest.param("races", name, marks=pytest.mark.cpu) for name in RACES],
)
def test_fault_is_reported(level, name):
    case, outcome = (BOUNDS | RACES)[name], outcomes(level)[name]
    assert re.search(case.report, outcome["report"]), outcome["report"]
    assert re.search(rf"kernel 'k'.*\n +at .*:{case.line}:\d+", outcome["report"])
    assert outcome["failed"]
    assert outcome["intact"]


@pytest.mark.parametrize("level", ["1", "races"])
@pytest.mark.parametrize("name", VALID)
def test_valid_kernel_runs(level, name):
    outcome = outcomes(level)[name]
    assert outcome["report"] == ""
    assert not outcome["failed"]
    assert outcome["b"] == list(range(64))
