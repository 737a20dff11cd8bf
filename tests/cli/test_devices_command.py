import re
import shutil
import subprocess

import pytest


def test_a_kind_that_is_left_out_says_so(tenon):
    listed = tenon("devices", env={"TENON_DEVICES": "cpu"}).stdout
    assert listed.startswith("0: ")
    assert re.search(r"^Not listed:\n +cuda +TENON_DEVICES does not name it$", listed, re.MULTILINE)


def test_a_driver_that_cannot_be_opened_is_named(tenon, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    hidden = {"TENON_DEVICES": "cuda", "LD_LIBRARY_PATH": str(tmp_path)}
    result = tenon("devices", status=1, env=hidden)
    assert re.search(r"^ +cuda +.*libcuda\.so\.1", result.stdout, re.MULTILINE)
    assert "there are no devices" in result.stderr


@pytest.mark.cpu
def test_a_missing_compiler_is_named(tmp_path, build_folder):
    listed = subprocess.check_output([shutil.copy(build_folder / "tenon", tmp_path), "devices"])
    assert f"{tmp_path}/tenon-compiler is missing" in listed.decode()
