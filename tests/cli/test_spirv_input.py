"""SPIR-V modules wherever the command takes a source."""

import json
import subprocess

import numpy as np
import pytest

# kernel void k(global uint *, uint) stores its second argument; neither has a name.
MODULE = """
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k"
%void = OpTypeVoid
%uint = OpTypeInt 32 0
%pointer = OpTypePointer CrossWorkgroup %uint
%signature = OpTypeFunction %void %pointer %uint
%k = OpFunction %void None %signature
%out = OpFunctionParameter %pointer
%value = OpFunctionParameter %uint
%entry = OpLabel
OpStore %out %value
OpReturn
OpFunctionEnd
"""


@pytest.fixture
def module(tmp_path):
    command = ["spirv-as", "--target-env", "spv1.0", "-o", tmp_path / "k.spv", "-"]
    subprocess.run(command, input=MODULE, text=True, check=True)
    return tmp_path / "k.spv"


def test_a_module_runs_and_compiles(tenon, tmp_path, module):
    tenon("compile", module, "-o", "k.bin")
    for value, file in enumerate([module, "k.bin"], 41):
        tenon("run", file, "-g1", f"arg1={value}", "--save", "arg0=out.npy")
        assert np.load(tmp_path / "out.npy") == [value]


def test_a_module_is_inspected(tenon, module):
    report = json.loads(tenon("inspect", module, "--json").stdout)
    assert report["format"] == "spirv"
    assert [a["kind"] for a in report["kernels"][0]["arguments"]] == ["buffer", "value"]


def test_cut_modules_and_assembly_text_are_refused(tenon, module):
    module.write_bytes(module.read_bytes()[:-8])
    assert "SPIR-V" in tenon("run", module, "-g1", status=1).stderr
    module.write_text(MODULE)
    assert "spirv-as" in tenon("inspect", module, status=1).stderr
