"""What the generated code looks like, from the IR that TENON_DUMP prints."""

import re
from pathlib import Path

import numpy as np
import pytest

GATHER = re.compile(r"masked\.(gather|scatter)|extractelement")


def stages(tenon, tmp_path, body, *launch, width="16", size="128,2"):
    (tmp_path / "k.cl").write_text(
        f"kernel void k(global float *a, global float *b, int n) {{{body}}}"
    )
    settings = {
        "TENON_DUMP": "1",
        "TENON_CACHE": "0",
        "TENON_SPECIALIZE": "0",
        "TENON_WIDTH": width,
    }
    buffers = ["a=zeros:65536", "b=zeros:65536", "n=100"]
    dump = tenon("run", "k.cl", "--global", size, *launch, *buffers, env=settings).stderr
    parts = re.split(r"^; \*\*\* after (\S+) \*\*\*$", dump, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def whole_forms(tenon, tmp_path, body, *launch, **options):
    """The forms of each region that take 16 work-items with no mask."""
    module = stages(tenon, tmp_path, body, *launch, **options)["vectorize"]
    forms = re.findall(r"^define internal i1 @[\w.]+\.x16\(.*?^}", module, flags=re.M | re.S)
    assert forms
    return "\n".join(forms)


@pytest.mark.parametrize(
    "body",
    [
        "size_t i = get_global_id(0); a[i] = b[i];",
        "int i = get_global_id(0), j = get_global_id(1); if (i < n) a[j * n + i] = b[i + 1];",
        "uint i = get_global_id(0); a[i * 1u + n] = b[i + 2u * n];",
        "int i = get_group_id(0) * get_local_size(0) + get_local_id(0); a[i] = b[i];",
        "int i = get_global_id(0); a[i] = b[max(i - 1, 0)] + b[min(i + 1, n)];",
        "int i = get_global_id(0); a[i] = b[i / n] * b[i % n];",
        "int i = get_global_id(0); a[i] = b[1000 - i] + b[2 * i];",
        "int i = get_global_id(0); vstore4(vload4(i, b).wzyx, i, a);",
        """int i = get_global_id(0); float p[200];
           for (int k = 0; k < n; ++k) p[k] = b[i + k];
           a[i] = p[n / 2];""",
    ],
)
def test_regular_access_needs_no_gather(tenon, tmp_path, body):
    code = whole_forms(tenon, tmp_path, body)
    assert re.search(r"store <\d+ x ", code)
    assert not GATHER.search(code)


def test_irregular_access_is_seen_as_a_gather(tenon, tmp_path):
    body = "int i = get_global_id(0); a[i] = b[(int)b[i]];"
    assert GATHER.search(whole_forms(tenon, tmp_path, body))


def test_stride_survives_a_barrier(tenon, tmp_path):
    body = """local float t[64]; global float *p = b + get_global_id(0); float sum = 0;
        for (int k = 0; k < n; ++k, p += n) {
            t[get_local_id(0)] = *p;
            barrier(CLK_LOCAL_MEM_FENCE);
            sum += t[k % 64];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        a[get_global_id(0)] = sum;"""
    assert not GATHER.search(whole_forms(tenon, tmp_path, body, "--local", "64,1"))


def test_uniform_loop_carries_no_mask(tenon, tmp_path):
    body = """int i = get_global_id(0); float x = b[i];
        for (int k = 0; k < n; ++k) { if (k == b[k]) break; x = x * x + k; }
        a[i] = x;"""
    assert "select <" not in whole_forms(tenon, tmp_path, body)


def test_width_one_uses_no_vectors(tenon, tmp_path):
    body = "size_t i = get_global_id(0); a[i] = b[i] + n;"
    assert " x float>" not in stages(tenon, tmp_path, body, width="1")["clean-up"]


@pytest.mark.parametrize("cpu", ["skylake-avx512", "znver4", "haswell", "sandybridge", "nehalem"])
def test_benchmark_compiles_for_every_processor(tenon, repository, tmp_path, cpu):
    """Whatever this machine can run: the verifier and the back end accept each form."""
    names = ["histogram", "lennard_jones", "photo_filter", "scan", "spmv"]
    sources = [repository / "bench" / "workloads" / f"{name}.cl" for name in names]
    settings = {"TENON_DUMP": "1", "TENON_CACHE": "0"}
    dump = tenon("compile", *sources, "--cpu", cpu, "-o", "k.bin", env=settings).stderr
    lanes = {"skylake-avx512": 16, "znver4": 16, "haswell": 8}.get(cpu, 4)
    assert f"<{lanes} x double>" in dump
    assert (tmp_path / "k.bin").stat().st_size > 0


def test_lanes_follow_the_contiguous_dimension(tenon, tmp_path):
    body = "int i = get_global_id(0) * n + get_global_id(1); a[i] = b[i];"
    assert GATHER.search(whole_forms(tenon, tmp_path, body))  # Two rows cannot fill a vector.
    assert not GATHER.search(whole_forms(tenon, tmp_path, body, size="128,100"))


def test_code_for_a_processor_that_is_not_here_never_runs(tenon, tmp_path):
    """Only AMD's Bulldozer family had XOP."""
    (tmp_path / "k.cl").write_text("kernel void k(global int *a) { a[get_global_id(0)] = 7; }")
    launch = ["--global", "64", "--save", "a=a.npy"]
    refused = tenon("run", "k.cl", *launch, env={"TENON_CPU": "bdver2"}, status=1)
    assert "needs xop, which this machine lacks" in refused.stderr

    tenon("compile", "k.cl", "--cpu", "bdver2", "-o", "k.bin")
    tenon("run", "k.bin", *launch)
    assert np.load(tmp_path / "a.npy").tolist() == [7] * 64


def test_stores_that_outgrow_the_caches_pass_them_by(tenon, tmp_path):
    if not Path("/sys/devices/system/cpu/cpu0/cache/index3/size").exists():
        pytest.skip("the system does not tell the size of its last-level cache")
    (tmp_path / "k.cl").write_text(
        """kernel void k(global int *a, global int *b, int n) {
            int i = get_global_id(0);
            if (i < n) { a[i + 1] = i; b[i] = -i; }
        }"""
    )
    launch = ["--global", str(2**29), "a=zeros:1001", "b=zeros:1000", "n=1000"]
    settings = {"TENON_DUMP": "1", "TENON_CACHE": "0", "TENON_SPECIALIZE": "eager"}
    saves = ["--save", "a=a.npy", "--save", "b=b.npy"]
    dump = tenon("run", "k.cl", *launch, *saves, env=settings).stderr
    assert "!nontemporal" in dump
    assert "sfence" in dump
    assert np.load(tmp_path / "a.npy")[1:].tolist() == list(range(1000))
    assert np.load(tmp_path / "b.npy").tolist() == list(range(0, -1000, -1))


def test_retried_update_stays_in_lanes(tenon, tmp_path):
    body = """volatile global int *p = (global int *)a; int old;
        do old = *p;
        while (atomic_cmpxchg(p, old, as_int(as_float(old) + b[get_global_id(0)])) != old);"""
    assert "cmpxchg" in whole_forms(tenon, tmp_path, body)
