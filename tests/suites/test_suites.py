"""A sample of piglit's `cl` tests and of CLBlast's test programs, or with --whole-suites all."""

import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

KNOWN = tomllib.loads(Path(__file__).with_name("known_failures.toml").read_text())
PIGLIT_STRIDE = 8
# One for each family of kernels that is quick to test; xgemm's would take minutes.
CLBLAST_SAMPLE = ["xaxpy", "xdot", "xamax", "xger", "xnrm2", "xgemv", "xomatcopy", "xim2col"]


def piglit_tests(whole):
    if not shutil.which("piglit"):
        return []
    listing = ["piglit", "print-cmd", "cl", "--format", "{name}\t{command}"]
    lines = subprocess.run(
        listing, cwd="/usr/bin", capture_output=True, text=True, check=True
    ).stdout
    tests = sorted(line.split("\t") for line in lines.splitlines())
    return [
        pytest.param(name, shlex.split(command), id=name)
        for name, command in tests[:: 1 if whole else PIGLIT_STRIDE]
    ]


def clblast_routines(whole):
    programs = Path("/usr/bin").glob("clblast_test_x*")
    routines = sorted(program.name.removeprefix("clblast_test_") for program in programs)
    return [routine for routine in routines if whole or routine in CLBLAST_SAMPLE]


def pytest_generate_tests(metafunc):
    def parametrize(names, cases, package):
        skip = pytest.mark.skip(reason=f"Debian's {package} is not installed")
        metafunc.parametrize(
            names, cases or [pytest.param(*(None for _ in names.split()), marks=skip)]
        )

    whole = metafunc.config.getoption("--whole-suites")
    if metafunc.function is test_piglit:
        parametrize("name, command", piglit_tests(whole), "piglit")
    else:
        parametrize("routine", clblast_routines(whole), "clblast-tests")


def run(command):
    """From the folder that piglit's commands are relative to."""
    result = subprocess.run(
        command,
        cwd="/usr/bin",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=1800,
    )
    return result.returncode, result.stdout


def require_known(failures, name, outcome, output):
    """A known failure must still fail, so that the list stays true."""
    known = failures.get(name, {"outcome": "pass"})
    assert outcome == known["outcome"], output[-4000:]
    if outcome != "pass":
        (pytest.skip if outcome == "skip" else pytest.xfail)(known["cause"])


@pytest.fixture(scope="module")
def piglit_list(device):
    """Which list of known failures holds."""
    keeps = device.device.double_fp_config & device.cl.device_fp_config.DENORM
    return KNOWN["piglit"] | ({} if keeps else KNOWN["piglit-without-denormals"])


def test_piglit(name, command, piglit_list):
    status, output = run(command)
    verdicts = re.findall(r'^PIGLIT: \{"result": "(\w+)"', output, re.MULTILINE)
    require_known(piglit_list, name, verdicts[-1] if verdicts and status >= 0 else "crash", output)


def test_clblast(routine):
    status, output = run([f"clblast_test_{routine}"])
    # One for each precision.
    results = re.findall(r"'(\w+)'\S* routine\..*?(\d+) test\(s\) failed", output, re.DOTALL)
    failed = [name for name, count in results if count != "0"]
    assert results and status >= 0, output[-4000:]
    assert failed == KNOWN["clblast"].get(routine, {}).get("routines", []), output[-4000:]
    require_known(KNOWN["clblast"], routine, "pass" if status == 0 else "fail", output)
