"""Intel's finaliser accepts the vISA target's code, and the simulator gets the CPU's results."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from random_kernels.case import Case
from random_kernels.compare import SCALAR, describe_difference
from random_kernels.drivers import Driver
from visa_kit import LIBRARY, TARGETS, RandomCheck, Target

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SAMPLES = ROOT.parent / "shared/visa"
OPTIONS = "-cl-std=CL3.0 -cl-fp32-correctly-rounded-divide-sqrt"
SKL, SKL_BTI, TGLLP, TGLLP_BTI = TARGETS
MIXED = [Target("skl", "a64", "16"), Target("skl", "bti", "8"), TGLLP, TGLLP_BTI]


def source_of(name):
    return (HERE / "kernels" / f"{name}.cl").read_text()


def launch(kernel, *arguments, size=(120,), group=(40,)):
    """The usual groups end with a thread that is partly idle."""
    return {"kernel": kernel, "size": size, "group": group, "offset": None, "arguments": arguments}


def output(name, dtype="u4", count=256):
    return ["output", name, dtype, count]


def cases_of(source):
    """Every kernel takes an output, random words and the number 11."""
    kernels = re.findall(r"kernel void (\w+)", source)
    arguments = output("out"), ["input", "bytes"], ["value", "u4", 11]
    # A driver builds its cases' sources as one program.
    return [Case(source * (name == kernels[0]), launch(name, *arguments)) for name in kernels]


@pytest.fixture(scope="module")
def results():
    """Runs cases on a Target's simulator, or with None on the CPU."""
    drivers = {}

    def run(target, cases, options=OPTIONS):
        settings = target.environment if target else SCALAR | {"TENON_DEVICES": "cpu"}
        outcomes = drivers.setdefault((target, options), Driver(LIBRARY, settings, options)).run(
            cases
        )
        assert [each.detail for each in outcomes if each.failure] == []
        return outcomes

    yield run
    for driver in drivers.values():
        driver.stop()


def assembly_of(target, source, tmp_path, options=OPTIONS):
    result = target.compile(source, tmp_path / "k.visaasm", options)
    assert (result.returncode, result.stderr) == (0, "")
    return (tmp_path / "k.visaasm").read_text()


@pytest.mark.parametrize("target", MIXED, ids=str)
@pytest.mark.parametrize("name", sorted(file.stem for file in HERE.glob("kernels/*.cl")))
def test_kernels_agree_with_the_cpu(results, name, target):
    cases = cases_of(source_of(name))
    for case, got, want in zip(cases, results(target, cases), results(None, cases), strict=True):
        assert describe_difference(got, want) == "", case.launch["kernel"]
    target.finalise(source_of(name), OPTIONS)


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_random_kernels(target):
    first = 10 * TARGETS.index(target)
    with RandomCheck() as check:
        assert list(check.faults(range(first, first + 10), [target])) == []
        assert check.counts[target] >= 5


SAMPLE_LAUNCHES = [
    launch("atomics", output("bins", count=257), ["input", "bytes"], ["local", 4], group=(120,)),
    launch("collatz", output("steps"), output("odd"), ["input", "bytes"], ["value", "u4", 99]),
    launch("intops", output("out"), ["input", "bytes"], ["value", "i4", -77777]),
    launch("privmem", output("out"), ["input", "bytes"], ["value", "u4", 21]),
    launch("reduce", output("out"), ["input", "bytes"], size=(192,), group=(64,)),
    launch("saxpy", output("y", "f4"), ["input", "f4"], ["value", "f4", 0.5]),
    launch("fmath", output("out", "f4"), output("whole", "i4"), ["input", "f4"]),
    launch(
        "wide",
        *(output("l", "i8"), output("d", "f8"), output("v", "f4", 1024), output("s", "i2")),
        ["value", "i8", -(3**30)],
        size=(20, 6),
        group=(10, 3),
    ),
]


@pytest.mark.skipif(not SAMPLES.exists(), reason="../shared/visa is not there")
@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_samples(results, target):
    launches = [each for each in SAMPLE_LAUNCHES if target.has_fp64 or each["kernel"] != "wide"]
    cases = [Case((SAMPLES / f"{each['kernel']}.cl").read_text(), each) for each in launches]
    outcomes = zip(cases, results(target, cases, ""), results(None, cases, ""), strict=True)
    for case, got, want in outcomes:
        if case.launch["kernel"] != "fmath":
            assert describe_difference(got, want) == "", case.launch["kernel"]
            continue
        # Its native_ functions have no stated accuracy, and it takes their floor.
        assert np.allclose(got.outputs["out"], want.outputs["out"], 1e-3, 1.1, equal_nan=True)
    assert len(target.finalise("".join(case.source for case in cases))) == len(cases)


@pytest.mark.skipif(not SAMPLES.exists(), reason="../shared/visa is not there")
def test_samples_take_about_as_many_instructions_as_intels():
    SKL.finalise("kernel void k() {}")  # Skips without the finaliser.
    bench = runpy.run_path(ROOT / "bench/visa.py")
    counts = bench["instruction_counts"](LIBRARY.with_name("tenon"), SAMPLES).values()
    assert len(counts) == 15
    assert np.exp(np.mean([np.log(ours / theirs) for ours, theirs in counts])) <= 1.3


@pytest.mark.parametrize("target", [SKL, TGLLP_BTI], ids=str)
def test_workloads(target):
    names = ["histogram", "photo_filter", "reduce", "spmv"]
    command = [sys.executable, HERE / "visa_workloads.py", "--target", str(target), *names]
    paths = {"PYTHONPATH": str(HERE.parent)}
    SKL.finalise("kernel void k() {}")  # Skips without the finaliser.
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | paths)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count(": right") == len(names)


PRINTF = r"""kernel void k(global int* x) {
  int id = get_global_id(0);
  if (id % 3 != 1)
    printf("%d %s %v2hlf %lx\n", x[id], id & 1 ? "odd" : "even", (float2)(id, -0.5f), ~0UL << id);
}"""


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_printf(target, tenon, tmp_path):
    (tmp_path / "p.cl").write_text(PRINTF)
    np.save(tmp_path / "x.npy", np.arange(20, dtype=np.int32) * -7)
    printed = tenon("run", "p.cl", "--global", 20, "x=x.npy", env=target.environment).stdout
    assert printed.splitlines() == [
        f"{-7 * id} {'odd' if id & 1 else 'even'} {id:f},-0.500000 {2**64 - 2**id:x}"
        for id in range(20)
        if id % 3 != 1
    ]
    inputs = re.findall(r"\.input tenon_(printf\w+)", assembly_of(target, PRINTF, tmp_path))
    indices = ("_bti_1", "_bti_2") if target.addressing == "bti" else ("", "")
    assert inputs == ["printf_data" + indices[0], "printf_index" + indices[1]]
    target.finalise(PRINTF)


def test_a_choice_of_buffers_stays_in_the_binding_table(tmp_path):
    assert "svm_" not in assembly_of(SKL_BTI, source_of("pointers"), tmp_path)
    assert "_scaled" not in assembly_of(SKL, source_of("pointers"), tmp_path)


def test_uniform_values_are_scalar(tmp_path):
    source = """kernel void k(global float* x, global const float* y, int n) {
      for (int i = 0; i < n; ++i) x[get_global_id(0)] += native_sin(y[i]);
    }"""
    text = assembly_of(SKL, source, tmp_path)
    assert re.findall(r"sin \((.*?)\)", text) == ["M1_NM, 1"]
    assert "svm_gather.4.1 (M1_NM, 1)" in text


def test_debug_information_gives_source_lines(tmp_path):
    source = "kernel void k(global int* x) {\n\n  x[get_global_id(0)] = 1;\n}"
    assert "loc 3" not in assembly_of(SKL, source, tmp_path).lower()
    assert "loc 3" in assembly_of(SKL, source, tmp_path, "-g").lower()
    SKL.finalise(source, "-g")


def test_a_crowded_kernel_narrows_unless_told_not_to(tmp_path):
    source = """kernel void k(global uint16* x) {
      size_t id = get_global_id(0);
      uint16 a = x[id], b = x[id + 1], c = x[id + 2];
      x[id] = a ^ b.sfedcba9876543210 ^ c.s02468ace13579bdf;
    }"""
    narrow = assembly_of(SKL, source, tmp_path)
    assert "SimdSize=8" in narrow
    assert "private_scratch" not in narrow
    wide = assembly_of(Target("skl", "a64", "16"), source, tmp_path)
    assert "SimdSize=16" in wide
    assert "svm_block_st" in wide


def test_explain_gives_the_width_and_the_spills(tenon):
    text = tenon("compile", HERE / "kernels/crowded.cl", "--target", "visa", "--explain").stdout
    assert "kernel crowded: SIMD8" in text
    assert "do not fit the registers" in text


@pytest.mark.parametrize(
    ("target", "statement", "message"),
    [
        (TGLLP, "double d = *x; *x = d * d;", "k.cl:3:.*double"),
        (SKL, "local long l; *x = __sync_fetch_and_add(&l, 2);", "k.cl:3:.*64-bit atomic"),
        (
            SKL,
            "*x = (unsigned _BitInt(128))(ulong)x[1] << x[2] > 0.5f * x[3];",
            "k.cl:3:.*does not support.*i128",
        ),
        (SKL, "int a[70000]; a[x[1]] = 1; *x = a[x[2]];", "k.cl:3:.*280000 bytes of private"),
    ],
)
def test_what_is_not_supported_is_an_error(target, statement, message, tmp_path):
    result = target.compile(
        f"\nkernel void k(global int* x) {{\n{statement}\n}}", tmp_path / "k.isa"
    )
    assert result.returncode == 1
    assert re.search(message, result.stderr), result.stderr
    assert not (tmp_path / "k.isa").exists()
