"""The .deb files and the wheel that `./dev package` has made, as a user would get them."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(
    "TENON_PACKAGES" not in os.environ, reason="`./dev package` makes the packages, and runs this"
)
DEBS = ["tenon-opencl-icd", "tenon-compiler", "tenon", "tenon-dev"]
PRODUCTS = ["libtenon.so", "tenon-compiler", "tenon"]
DEMO = ["--global", "32,20", "--save", "pixels=demo.png"]


def only(pattern):
    (path,) = Path(os.environ["TENON_PACKAGES"]).glob(pattern)
    return path


def run(*command, cwd=None, status=0, **env):
    """With none of the variables that lead to the build folder."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("OCL_", "PYTHON", "TENON_"))}
    result = subprocess.run(
        command, cwd=cwd, env=kept | env, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def field(package, name):
    return run("dpkg-deb", "--field", only(f"{package}_*.deb"), name).strip()


@pytest.mark.parametrize("package", DEBS[:3])
def test_debs_need_only_libc_and_a_loader(package):
    needs = set(re.findall(r"(?:^|[,|] )([\w.+-]+)", field(package, "Depends")))
    assert needs <= {"libc6", "ocl-icd-libopencl1", "libopencl1", "tenon-opencl-icd"}
    assert re.search(r"libc6 \(>= 2\.\d+\)", field(package, "Depends"))


def test_debs_run_with_and_without_the_compiler(tmp_path):
    def unpack(package):
        run("dpkg-deb", "--extract", only(f"{package}_*.deb"), tmp_path)
        assert "LLVM" in (tmp_path / "usr/share/doc" / package / "NOTICES").read_text()
        assert "Apache" in (tmp_path / "usr/share/doc" / package / "copyright").read_text()

    unpack("tenon-opencl-icd")
    driver = f"{tmp_path}{(tmp_path / 'etc/OpenCL/vendors/tenon.icd').read_text().strip()}"
    assert "EMBEDDED_PROFILE" in run("clinfo", OCL_ICD_VENDORS=driver)
    assert " .symtab " in run("readelf", "--sections", driver)

    for package in DEBS[1:]:
        unpack(package)
    assert "FULL_PROFILE" in run("clinfo", OCL_ICD_VENDORS=driver)
    run("usr/bin/tenon", "run", "usr/share/doc/tenon/examples/demo.cl", *DEMO, cwd=tmp_path)
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture(scope="module")
def environment(tmp_path_factory, build_folder):
    folder = tmp_path_factory.mktemp("wheel") / "my environment"
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [build_folder / "venv/bin/pip", "--python", folder / "bin/python"]
    run(*pip, "install", "--no-compile", only("*.whl"))
    return folder


def test_pyopencl_finds_the_wheel_by_itself(environment, repository):
    python = environment / "bin/python"
    names = run(python, "-c", "import pyopencl as cl; print([p.name for p in cl.get_platforms()])")
    assert "'Tenon'" in names
    printed = run(python, repository / "examples/particles.py")
    assert printed == "[[3.0, 0.0, 6.0], [2.0, 0.0, 4.0]]\n"


def test_the_wheels_command(environment, repository, tmp_path):
    tenon = environment / "bin/tenon"
    run(tenon, "run", repository / "examples/demo.cl", *DEMO, cwd=tmp_path)
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
    script = [environment / "bin/python", repository / "examples/particles.py"]
    assert re.search(r"^slow_down +1 ", run(tenon, "profile", "--", *script, cwd=tmp_path), re.M)
    count = "import pyopencl as cl; print(len(cl.get_platforms()))"
    assert run(tenon, "check", "--", environment / "bin/python", "-c", count) == "1\n"
    assert (environment / "share/man/man1/tenon.1").is_file()


def test_the_wheels_tag_is_true(environment, repository):
    glibc = int(re.search(r"py3-none-manylinux_2_(\d+)_x86_64", only("*.whl").name)[1])
    (folder,) = environment.glob("lib/*/site-packages/tenon_opencl/bin")
    headers = run("objdump", "--private-headers", *(folder / name for name in PRODUCTS))
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) == glibc
    needed = set(re.findall(r"NEEDED +(\S+)", headers))
    assert needed <= {"libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2"}
    assert f"glibc 2.{glibc}" in (repository / "docs/install.md").read_text()


def test_the_wheel_has_its_licences_and_types():
    names = "\n".join(zipfile.ZipFile(only("*.whl")).namelist())
    for ending in ["dist-info/licenses/LICENSE", "dist-info/licenses/NOTICES", "/py.typed"]:
        assert re.search(f"{ending}$", names, re.MULTILINE)
