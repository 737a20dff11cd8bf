"""The benchmark's workloads are right, and checked mode finds no fault in them."""

import json
import subprocess
import sys

import pytest


@pytest.mark.parametrize("check", ["0", "races"])
@pytest.mark.parametrize("folder", ["workloads", "applications", "untuned"])
def test_workloads_match_their_references(
    device, repository, build_folder, tmp_path, folder, check
):
    workloads, record = repository / "bench" / folder, tmp_path / "race.json"
    command = [sys.executable, repository / "bench/race.py", "--workloads", workloads]
    command += ["--icd", f"tenon={build_folder}/libtenon.so", "--set", f"tenon:TENON_CHECK={check}"]
    command += ["--sizes", "small", "--quick", "--no-latency", "--timeout", "300", "--json", record]
    command += ["--type", "gpu" if device.is_gpu else "cpu"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "fault" not in result.stderr
    rows = json.loads(record.read_text())["workloads"]["rows"]
    assert set(rows) == {file.stem for file in workloads.glob("*.cl")}
