"""Runs the examples of README.md and docs/, as they are written.

| Fence | Test |
|---|---|
| sh | Its lines succeed, in a folder that has the files of `workshop`. |
| console | The same for the lines after `$ `, and the others appear in the output, in order. |
| python | It runs. |
| c, cpp | A kernel builds. Host code compiles, after its page's entry in `CONTEXT`. |
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
FILES = Path(__file__).with_name("files")

# Lines that are left out, and why.
NOT_RUN = {
    r"^(\./dev|cmake|sudo|pip) |/usr/share/doc/tenon|tenon_opencl\.DRIVER": (
        "it builds or installs Tenon, which CI and tests/packages do"
    ),
    r"pytest|random_kernels|PYTHONPATH=tests|tests/builtins/|build/tests/|bench": (
        "it runs tests or benchmarks"
    ),
    r"--device gpu|kit\.py": "it needs a GPU",
    r"gabor_edgetpu": "it needs a model, and tests/cli links those",
    r"^perf ": "it needs perf, and tests/debugging checks what perf reads",
    r"\.zebin": "it needs Intel's finaliser, which tests/visa_format runs",
    r"mpirun|mpiexec|tests/stress": "tests/stress runs it",
    r"--lower FILE": "it is a synopsis",
}

CONTEXT = {
    "extensions": """
        #include <tenon/cl_tenon.h>
        cl_platform_id platform; cl_program program; cl_kernel kernel; cl_mem buffer;
        struct { int id; } centre, *all; size_t n, width, height; void* mapped;
        clSetKernelArgInLayoutTENON_fn clSetKernelArgInLayoutTENON;
        clConvertLayoutTENON_fn clConvertLayoutTENON;
        clSetBufferShapeTENON_fn clSetBufferShapeTENON;
        clBindNamedAllocationTENON_fn clBindNamedAllocationTENON;""",
    "linker": """
        #include "link/linker.h"
        using namespace tenon::link;
        std::vector<std::string> names; std::vector<uint64_t> segment_sizes;
        std::vector<Relocation> relocations; std::vector<std::span<uint8_t>> segments;
        uint64_t address, another_address;""",
    "edgetpu": """
        #include "support/bytes.h"
        tenon::Bytes file_bytes, tiled_bytes, dense_bytes;
        uint64_t parameters_address, scratch_address, image_address, result_address;
        void send_to_chip(tenon::ByteView); void start_dma(uint64_t, uint64_t, auto) {}""",
}


def examples(*languages):
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text()
        for block in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
            if block[1] in languages:
                line = text.count("\n", 0, block.start()) + 1
                yield pytest.param(page.stem, block[2], id=f"{page.name}:{line}")


@pytest.fixture
def workshop(tmp_path, build_folder):
    """A function that runs a script where the files are that the examples name."""
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "python", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    links = {
        "build": build_folder,
        "tenon_opencl/bin": build_folder,
        "python3": sys.executable,
        "my_program.py": "solver.py",
        "program": "solver.py",
        "k.cl": "main.cl",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    shutil.copy(FILES / "lookup.cl", tmp_path / "kernels.cl")
    np.save(tmp_path / "photo.npy", np.ones((480, 640), np.float32))

    def run(script):
        if "helpers.spv" in script:
            to_spirv = "clang-22 --target=spirv64 -fintegrated-objemitter -O2 -c"
            script = f"{to_spirv} lookup.cl -o helpers.spv\n{script}"
        path = f"{tmp_path}:{build_folder}:{os.environ['PATH']}"
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "TENON_CPU": "haswell"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=600,
        )
        assert result.returncode == 0, result.stdout
        return result.stdout

    return run


def runnable(lines):
    reasons = [next((why for rx, why in NOT_RUN.items() if re.search(rx, s)), None) for s in lines]
    if all(reasons):
        pytest.skip(reasons[-1])
    return "\n".join(line for line, reason in zip(lines, reasons, strict=True) if not reason)


@pytest.mark.cpu
@pytest.mark.parametrize(("page", "text"), [*examples("sh")])
def test_commands(workshop, page, text):
    workshop(runnable([line for line in text.replace("\\\n", "").splitlines() if line]))


@pytest.mark.cpu
@pytest.mark.parametrize(("page", "text"), [*examples("console")])
def test_sessions(workshop, page, text):
    lines = text.replace("\\\n", "").splitlines()
    printed = workshop(runnable([line[2:] for line in lines if line.startswith("$ ")]))
    rest = iter(printed.splitlines())
    for line in lines:
        if line.strip() not in ("", "...") and not line.startswith("$ "):
            assert line in rest, printed


@pytest.mark.parametrize(("page", "text"), [*examples("python")])
def test_python(workshop, tmp_path, page, text):
    (tmp_path / "example.py").write_text(text)
    workshop("python3 example.py")


@pytest.mark.parametrize(("page", "text"), [*examples("c", "cpp")])
def test_code(tenon, tmp_path, page, text):
    if re.search(r"^(kernel|typedef) ", text, re.MULTILINE):
        (tmp_path / "example.cl").write_text(re.sub(r"(?m)^.*// host:.*$", "", text))
        language = "CLC++2021" if re.search(r"^struct .*\(\)", text, re.M | re.S) else "CL3.0"
        tenon("inspect", "example.cl", f"--options=-cl-std={language} -Werror")
        return
    includes = "\n".join(re.findall(r"^#include.*", text, re.MULTILINE))
    body = re.sub(r"(?m)^#include.*", "", text)
    source = f"{includes}\n{CONTEXT[page]}\nvoid example() {{\n{body}}}"
    flags = ["-std=c++20", "-fsyntax-only", "-DCL_TARGET_OPENCL_VERSION=300"]
    command = ["clang++-22", *flags, f"-I{ROOT}/src", f"-I{ROOT}/include", "-xc++", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
