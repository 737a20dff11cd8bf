"""NVIDIA's assembler accepts the PTX of every kernel that the repository holds."""

import ast
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from random_kernels.case import PRELUDE
from random_kernels.kernel import Kernel

pytestmark = pytest.mark.skipif(not shutil.which("ptxas"), reason="ptxas is not on PATH")

KERNEL = re.compile(r"kernel\s.*?void\s+\w+\s*\(.*\{", re.DOTALL)


def sources_in(file):
    text = file.read_text(errors="replace")
    if file.suffix == ".cl":
        return [text]
    if file.suffix == ".cpp":
        return re.findall(r'R"\((.*?)\)"', text, re.DOTALL)
    nodes = ast.walk(ast.parse(text))
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


@pytest.fixture
def assemble(build_folder, tmp_path):
    """Returns False for a source that does not build: a template, or a planted error."""

    def run(source, name="k", architecture="sm_90"):
        file = tmp_path / f"{name}.cl"
        file.write_bytes(source.encode(errors="replace"))
        ptx = file.with_suffix(".ptx")
        command = [build_folder / "tenon", "compile", file, "--target", "ptx", "-o", ptx]
        command += ["--arch", architecture, "-D", "TILE=16", "--options=-cl-std=CL3.0"]
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if result.returncode != 0:
            assert not re.search("generate code|internal|crashed", result.stderr), source
            return False
        # The toolkit no longer knows the oldest chips, but their PTX is valid for later ones.
        chip = "sm_75" if architecture == "sm_70" else architecture
        command = ["ptxas", "-O0", f"-arch={chip}", ptx, "-o", file.with_suffix(".cubin")]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr + source
        return True

    return run


@pytest.mark.parametrize(("folder", "least"), [("bench", 30), ("examples", 1), ("tests", 100)])
def test_every_kernel(repository, assemble, folder, least):
    files = [f for f in (repository / folder).rglob("*") if f.suffix in (".cl", ".py", ".cpp")]
    sources = sorted({text for file in files for text in sources_in(file) if KERNEL.search(text)})
    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(assemble, sources, map(str, range(len(sources))))) >= least


@pytest.mark.parametrize(("first", "architecture"), enumerate(["sm_70", "sm_86", "sm_120"]))
def test_random_kernels(assemble, first, architecture):
    kernels = (Kernel(seed).case().source for seed in range(8 * first, 8 * first + 8))
    assert assemble(PRELUDE + "".join(kernels), architecture=architecture)


def test_any_name_will_do(assemble):
    names = ["_", "WARP_SZ", "größe", "add", "k", "k$_0"]
    table = "constant int table[] = {1, 2, 3};"
    assert assemble(
        table + "".join(f"kernel void {n}(global int* a) {{ *a = table[*a]; }}" for n in names)
    )
