"""Generated shaders give the right results on lavapipe, under the validation layer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "vulkan"))
import lavapipe

pytestmark = pytest.mark.skipif(
    not lavapipe.manifests(lavapipe.FOLDER),
    reason="lavapipe 26 is not installed; Debian's 22 cuts long loops short, and does not fuse fma",
)

MAPPING = Path(__file__).with_name("test_shader_mapping.py")


def run(*command, **variables):
    env = os.environ | lavapipe.settings() | variables
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, (result.stdout + result.stderr)[-6000:]
    return result.stdout


def test_the_mapping():
    assert "skipped" not in run(sys.executable, "-m", "pytest", MAPPING)


@pytest.mark.parametrize(
    ("without", "tests"),
    [
        (
            "explicit_layout,int64_atomics,exact_doubles",
            "local_memory or pointers or quotients or _order",
        ),
        ("fused_fma,exact_doubles", "quotients"),
        ("fused_fma,float64,float16", "fma"),
    ],
)
def test_the_mapping_with_few_features(repository, without, tests):
    files = [MAPPING, repository / "tests/compiler/test_printf.py"]
    told = run(sys.executable, "-m", "pytest", *files, "-k", tests, TENON_VULKAN_WITHOUT=without)
    assert "skipped" not in told


def test_random_kernels_agree_with_the_cpu(repository, build_folder):
    command = [sys.executable, "-m", "random_kernels", "run", "40:52", "--no-denormals"]
    command += ["--driver", build_folder / "libtenon.so", "--set", "TENON_DEVICES=vulkan"]
    told = run(*command, TENON_DEVICES="cpu", PYTHONPATH=str(repository / "tests"))
    assert "12 kernels: 0 failed" in told


def test_the_plain_vulkan_example(repository, tenon, tmp_path):
    example = repository / "examples/vulkan/scale"
    tenon("compile", example.with_suffix(".cl"), "--target", "spirv", "-o", "scale.spv")
    run("cc", "-Wall", "-Werror", example.with_suffix(".c"), "-lvulkan", "-o", tmp_path / "scale")
    assert run(tmp_path / "scale", tmp_path / "scale.spv") == "0 2.5 5 ... 245 99\n"
