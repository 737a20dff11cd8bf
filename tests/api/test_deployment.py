"""The library on its own, and binaries from earlier releases."""

import shutil
import subprocess
from pathlib import Path

import pytest

SAMPLES = Path(__file__).with_name("binaries")
CL_COMPILER_NOT_AVAILABLE = -3
CL_BUILD_PROGRAM_FAILURE = -11


@pytest.fixture
def alone(tmp_path, build_folder):
    (tmp_path / "my app").mkdir()
    return Path(shutil.copy(build_folder / "libtenon.so", tmp_path / "my app"))


def check_sample(host, binary, group, **env):
    result = host(binary=binary, launches=[[60, group, 3]], **env)
    assert result.status == 0, result.told
    mirrored = [i - i % group + group - 1 - i % group for i in range(60)]
    assert result.data[:60] == [3 * i + 100 + 64 for i in mirrored]
    assert result.printed == [f"group {number}" for number in range(60 // group)]
    return result


@pytest.mark.parametrize("group", [1, 5, 60])
def test_a_binary_needs_no_compiler(host, alone, tmp_path, group):
    host(source=(SAMPLES / "sample.cl").read_text(), save=tmp_path / "k.bin", launches=[])
    result = check_sample(host, tmp_path / "k.bin", group, OCL_ICD_VENDORS=alone)
    assert result.profile == "EMBEDDED_PROFILE"


def test_a_binary_does_not_start_the_compiler(host, tmp_path):
    host(source=(SAMPLES / "sample.cl").read_text(), save=tmp_path / "k.bin", launches=[])
    assert not check_sample(host, tmp_path / "k.bin", 5, TENON_CACHE=0).compiled


@pytest.mark.cpu
@pytest.mark.parametrize("binary", sorted(SAMPLES.glob("*.bin")), ids=lambda path: path.stem)
def test_stored_binaries_still_run(host, alone, binary):
    check_sample(host, binary, 5)
    check_sample(host, binary, 5, TENON_CHECK="races")
    check_sample(host, binary, 5, OCL_ICD_VENDORS=alone)


def test_building_source_names_the_missing_file(host, alone):
    result = host(source="kernel void k() {}", OCL_ICD_VENDORS=alone)
    assert result.status == CL_COMPILER_NOT_AVAILABLE
    assert str(alone.with_name("tenon-compiler")) in result.log


def test_a_compiler_that_is_replaced_under_a_live_host_is_refused(host, alone):
    stand_in = alone.with_name("tenon-compiler")
    stand_in.write_text("the first")
    result = host(source="kernel void k() {}", overwrite=stand_in, OCL_ICD_VENDORS=alone)
    assert result.status == CL_BUILD_PROGRAM_FAILURE
    assert "has been replaced" in result.log


def test_the_compilers_death_is_a_build_error(host, alone):
    stand_in = alone.with_name("tenon-compiler")
    stand_in.write_text("#!/bin/sh\nkill -KILL $$\n")
    stand_in.chmod(0o755)
    result = host(source="//" + "long " * 20_000, OCL_ICD_VENDORS=alone)
    assert result.status == CL_BUILD_PROGRAM_FAILURE
    assert "signal 9" in result.log


def test_the_library_exports_and_needs_next_to_nothing(build_folder):
    def words(*command):
        return subprocess.check_output([*command, build_folder / "libtenon.so"], text=True).split()

    exported = words("nm", "--dynamic", "--defined-only", "--just-symbols")
    assert exported == [
        "clGetExtensionFunctionAddress",
        "clGetPlatformInfo",
        "clIcdGetPlatformIDsKHR",
    ]
    named = {word for word in words("readelf", "--dynamic") if word.startswith("[lib")}
    assert named <= {"[libtenon.so]", "[libc.so.6]", "[libm.so.6]"}


def test_clinfo_gets_every_answer():
    text = subprocess.check_output(["clinfo"], text=True)
    assert "Tenon" in text
    assert "error -" not in text
