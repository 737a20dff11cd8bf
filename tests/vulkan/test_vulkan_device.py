"""The Vulkan device on lavapipe, under the validation layer: what is particular to it, and a sample
of the tests that hold for every device. Each has a process of its own.
"""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import lavapipe

SCENARIOS = Path(__file__).with_name("scenarios.py")


@pytest.fixture(scope="module")
def run(repository, build_folder):
    def run(*command, go_between=None, with_cuda=False, status=0, **variables):
        folders = [build_folder / "tests/vulkan"] * (go_between is not None)
        folders += [build_folder / "tests/api/fake_cuda"] * with_cuda
        variables |= {
            "LD_LIBRARY_PATH": ":".join(map(str, folders)),
            "GO_BETWEEN": go_between or "",
        }
        result = subprocess.run(
            command,
            cwd=repository,
            env=os.environ | lavapipe.settings() | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=900,
        )
        assert result.returncode == status, result.stdout[-6000:]
        return result.stdout

    told = run(build_folder / "tenon", "devices")
    if "older than 26" in told:
        pytest.skip("only a lavapipe before 26 is installed: it cuts long loops short, and does "
                    "not fuse fma")  # fmt: skip
    if not lavapipe.manifests(lavapipe.FOLDER):
        pytest.skip(f"lavapipe 26 and the validation layer are not in {lavapipe.FOLDER}")
    assert "0: llvmpipe" in told
    return run


@pytest.fixture
def scenario(run):
    return lambda name, **more: run(sys.executable, SCENARIOS, name, **more)


@pytest.mark.parametrize(
    ("named", "go_between", "absence"),
    [
        ("vulkan", "", None),
        ("", "", "it runs on the CPU"),
        ("", "real", None),
        ("", "real twin", "CUDA serves it"),
        ("cuda,vulkan", "real twin", None),
        ("vulkan,cpu", "feeble", "it lacks shaderInt64"),
    ],
)
def test_listing(run, build_folder, named, go_between, absence):
    more = {"go_between": go_between, "with_cuda": True, "TENON_DEVICES": named}
    told = run(build_folder / "tenon", "devices", **more)
    assert ("(Vulkan)" in told) == (absence is None)
    assert absence is None or f"is not used: {absence}" in told


def test_a_gpu_with_two_drivers_is_listed_once(run, build_folder):
    told = run(build_folder / "tenon", "devices", go_between="real doubled", TENON_DEVICES="")
    assert told.count("(Vulkan)") == 1
    assert "another Vulkan driver serves it" in told


def test_a_program_that_wants_the_cpu_does_not_load_vulkan(scenario):
    scenario("asks_for_the_cpu", TENON_DEVICES="")


def test_the_validation_layer_notices_missing_barriers(scenario):
    scenario("fills_twice", go_between="")
    assert "SYNC-HAZARD" in scenario(
        "fills_twice", go_between="no_barriers", status=-signal.SIGTRAP
    )


@pytest.mark.parametrize(
    "name", ["fills_at_every_alignment", "forks", "shares_memory_with_the_cpu"]
)
def test_scenario(scenario, name):
    scenario(name)


def test_launches_are_submitted_in_batches(scenario):
    scenario("launches_in_batches", go_between="")


def test_a_lost_device_fails_commands_with_a_reason(scenario):
    assert "the device is lost" in scenario("loses_the_device", go_between="", TENON_LOG="error")


def test_features_follow_the_hardware(scenario):
    scenario("has_only_what_is_needed", go_between="plain")


def test_a_second_run_needs_no_compiler(scenario, tmp_path):
    more = {"TENON_CACHE_DIR": str(tmp_path), "TENON_LOG": "debug"}
    assert "tenon: started" in scenario("runs_one_kernel", **more)
    assert "tenon: started" not in scenario("runs_one_kernel", **more)


def test_a_trace_has_each_call_once_and_the_making_of_pipelines(scenario, tmp_path):
    scenario("runs_one_kernel", TENON_TRACE=str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())
    slices = [(event.get("cat"), event["name"]) for event in events]
    assert slices.count(("api", "clBuildProgram")) == 1
    assert ("assemble", "k") in slices


def test_the_api(run, build_folder):
    groups = (
        "Streams",
        "Buffers",
        "Events",
        "CommandBuffers",
        "Images",
        "Kernels",
        "Extensions",
        "Guest",
    )
    chosen = "--gtest_filter=" + ".*:".join(groups) + ".*"
    library = str(build_folder / "libtenon.so")
    told = run(build_folder / "tests/test_api", chosen, TENON_TEST_LIBRARY=library)
    assert all(f"OK ] {group}." in told for group in groups)


def test_a_sample_of_the_device_tests(run):
    sample = [
        "tests/compiler/test_printf.py",
        "tests/compiler/test_language.py",
        "tests/api/test_reports.py",
        "tests/vectorizer/test_results.py::test_branch_with_both_edges_into_an_irreducible_cycle",
    ]
    run(sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *sample)


def test_any_allocation_may_fail(run, build_folder, tmp_path):
    stride = "1" if os.environ.get("TENON_STRESS") == "long" else "61"
    settings = {"TENON_DEVICES": "vulkan", "TENON_CACHE_DIR": str(tmp_path)}
    sweep = [build_folder / "tests/stress_faults", "run", stride]
    figures = run(*sweep, VK_INSTANCE_LAYERS="", **settings)
    print(figures)
    assert int(re.search(r"refused calls: (\d+)", figures)[1]) > 0
