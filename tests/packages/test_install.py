"""`cmake --install`, and programs that are built against what it installs."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

CONSUMER = Path(__file__).with_name("consumer")


def output(*command, **env):
    return subprocess.check_output(command, text=True, env=os.environ | env, timeout=300)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory, build_folder):
    folder = tmp_path_factory.mktemp("install") / "my prefix"
    output("cmake", "--install", build_folder, "--prefix", folder)
    return folder


def test_the_loader_finds_the_installed_driver(prefix):
    assert "Tenon" in output("clinfo", "--list", OCL_ICD_VENDORS=prefix / "etc/OpenCL/vendors")


def test_the_command_finds_the_compiler_and_the_driver(prefix):
    tenon = prefix / "bin/tenon"
    assert "kernel rows" in output(tenon, "inspect", prefix / "share/doc/tenon/examples/blur.cl")
    driver = output(tenon, "check", "--", "sh", "-c", 'cat "$OCL_ICD_VENDORS"/*.icd')
    assert driver == f"{prefix}/lib/tenon/libtenon.so\n"


@pytest.mark.parametrize("system", ["/usr", "/usr/local"])
def test_a_system_prefix_registers_in_etc(build_folder, tmp_path, system):
    words = ["--prefix", system, "--component", "driver"]
    output("cmake", "--install", build_folder, *words, DESTDIR=tmp_path)
    icd = tmp_path / "etc/OpenCL/vendors/tenon.icd"
    assert icd.read_text() == f"{system}/lib/tenon/libtenon.so\n"


def test_the_installed_readme_leads_to_every_page(prefix, repository):
    folder = prefix / "share/doc/tenon"
    pages = set(re.findall(r"\]\((docs/[\w-]+\.md)", (folder / "README.md").read_text()))
    assert pages == {f"docs/{page.name}" for page in repository.glob("docs/*.md")}
    assert all((folder / page).is_file() for page in pages)


def test_notices_hold_each_embedded_librarys_licence(prefix, repository):
    notices = (prefix / "share/doc/tenon/NOTICES").read_text()
    listed = (repository / "packaging/build-packages.txt").read_text()
    for package, library in re.findall(r"^([^# \n]+) +(.+)$", listed, re.MULTILINE):
        assert f"\n{library}\n" in notices
        assert Path(f"/usr/share/doc/{package}/copyright").read_text()[:2000] in notices
    assert "LLVM Exceptions" in notices
    assert "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION" in notices


def test_cmake_package(prefix, tmp_path):
    output("cmake", "-S", CONSUMER, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", tmp_path)
    assert output(tmp_path / "libraries") == "32 16 0x1234 refused\n"
    assert output(tmp_path / "extension") == "found\n"


@pytest.mark.parametrize(
    ("package", "compiler", "source", "printed"),
    [
        ("tenon", "gcc -std=c89", "extension.c", "found\n"),
        ("tenon-edgetpu", "g++ -std=c++20", "libraries.cpp", "32 16 0x1234 refused\n"),
    ],
)
def test_pkg_config(prefix, tmp_path, package, compiler, source, printed):
    flags = output(
        "pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    )
    output(*compiler.split(), CONSUMER / source, "-o", tmp_path / "program", *shlex.split(flags))
    assert output(tmp_path / "program") == printed


def test_missing_packages_are_named(repository, tmp_path):
    stand_in = tmp_path / "dpkg-query"
    stand_in.write_text(
        "#!/bin/sh\ndpkg-query \"$@\" | sed 's/installed=libclc-22;//; s/installed=lld/not-&/'"
    )
    stand_in.chmod(0o755)
    command = ["cmake", "-S", repository, "-B", tmp_path, f"-DDPKG_QUERY={stand_in}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0
    assert "apt-get install lld-22 libclc-22\n" in result.stderr
