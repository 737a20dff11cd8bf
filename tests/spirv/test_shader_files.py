"""`tenon compile --target spirv`, and `tenon inspect` of what it writes."""

import json
import re
import subprocess

import pytest

SIZES = """
extern global float weights[];
kernel void plain(global int* a, int n) { a[get_global_id(0)] = n; }
kernel __attribute__((reqd_work_group_size(8, 4, 1)))
void asks(int n, global const short* b, local int* c, global ulong* out) {
  *out = tenon_dim_x(b) + tenon_byte_size(c) + tenon_dim_y(weights);
}
"""


@pytest.fixture
def shader(tenon, tmp_path):
    """The assembly and the reflection of a valid module."""

    def compile(source, *options):
        (tmp_path / "k.cl").write_text(source)
        tenon(
            "compile",
            "k.cl",
            "--target",
            "spirv",
            "--options=-cl-std=CL3.0",
            *options,
            "-o",
            "k.spv",
        )
        subprocess.run(["spirv-val", "--target-env", "vulkan1.2", tmp_path / "k.spv"], check=True)
        assembly = subprocess.check_output(["spirv-dis", tmp_path / "k.spv"], text=True)
        return assembly, json.loads(tenon("inspect", "k.spv", "--json").stdout)["kernels"]

    return compile


def test_the_workloads_are_valid(shader, repository):
    files = sorted((repository / "bench/workloads").glob("*.cl"))
    assert len(files) >= 16
    for file in files:
        shader(file.read_text(), "-D", "TILE=16")


def test_each_kernel_is_an_entry_point_with_its_own_metadata(shader):
    assembly, (plain, asks) = shader(SIZES)
    assert re.findall(r'OpEntryPoint GLCompute %\w+ "(\w+)"', assembly) == ["plain", "asks"]
    assert not any(binding["descriptor"] for binding in plain["bindings"])
    (table,) = (binding for binding in asks["bindings"] if binding["descriptor"])
    assert table["resource"] == "metadata"
    assert re.findall(r" Binding (\d+)", assembly) == [str(table["slot"])]
    assert asks["allocations"] == {"b": 0, "c": 1, "out": 2, "weights": 3}
    assert asks["group_size"] == [8, 4, 1]
    assert '\\"allocations\\":{\\"b\\":0' in assembly


def test_a_module_that_asks_for_no_size_has_no_descriptor(shader):
    assembly, _ = shader("kernel void k(global int* a) { *a = 1; }")
    assert "DescriptorSet" not in assembly


@pytest.mark.parametrize(
    ("used", "options", "in_buffer", "size"),
    [
        ("a.x", [], False, 64),
        ("a.x + b.x", [], True, 192),
        ("a.x + b.x", ["--push-constants", "256"], False, 192),
    ],
)
def test_arguments_go_where_they_fit(shader, used, options, in_buffer, size):
    source = f"kernel void k(long16 b, long4 a, global long* out) {{ *out = {used}; }}"
    _, (kernel,) = shader(source, *options)
    assert (kernel["has_parameter_buffer"], kernel["parameter_bytes"]) == (in_buffer, size)


def test_arrays_keep_their_element_types(shader):
    assembly, _ = shader("""kernel void k(global float* x, global const int* where) {
        local float shared[64];
        short own[40];
        for (int i = 0; i < where[0]; ++i) own[where[i]] = shared[where[i + 1]] = x[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        *x = own[where[1]] + shared[where[2]]; }""")
    assert re.search(r"OpVariable %_ptr_Workgroup__arr_float_uint_64 ", assembly)
    assert re.search(r"OpVariable %_ptr_Function__arr_ushort_uint_40 ", assembly)


def test_loads_are_wide_and_read_only_where_they_may_be(shader):
    assembly, _ = shader("""kernel void k(global const uchar16* restrict in, global float8* out) {
        out[get_global_id(0)] = convert_float8(in[get_global_id(0)].odd); }""")
    assert len(re.findall(r"OpLoad %v4uint %\w+ Aligned 16", assembly)) == 1
    assert len(re.findall(r"OpStore .* Aligned 16", assembly)) == 2
    assert "NonWritable" in assembly


def test_large_constants_go_on_in_further_strings(shader):
    numbers = ",".join(map(str, range(40_000)))
    source = f"constant int t[] = {{{numbers}}}; kernel void größe(global int* a) {{ *a = t[*a]; }}"
    assembly, (kernel,) = shader(source)
    assert assembly.count("OpString") == 2
    assert kernel["name"] == "größe"
    assert bytes.fromhex(kernel["constant_data"])[-4:] == (39_999).to_bytes(4, "little")


def test_halves_are_stored_without_the_feature(shader):
    source = (
        "kernel void k(global half* h) { vstore_half(vload_half(0, h) * vload_half(1, h), 2, h); }"
    )
    assembly, _ = shader(source, "--features", "fused_fma")
    assert "Float16" not in assembly


def test_functions_of_floats_need_no_features(shader):
    source = "kernel void k(global float* x) { *x = fma(sin(x[0]), tan(x[1]), pow(x[2], x[3])); }"
    assembly, _ = shader(source, "--features", "none")
    assert "Float64" not in assembly


@pytest.mark.parametrize("features", ["float64", "float64,fused_fma", "float64,exact_doubles"])
def test_quotients_of_doubles_are_refined_unless_they_are_exact(shader, features):
    assembly, _ = shader("kernel void k(global double* x) { *x /= x[1]; }", "--features", features)
    assert (assembly.count("OpFDiv") == 1) == ("exact" in features)


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        (
            "local long n; atom_add(&n, 1); *x = atomic_inc((local int*)&n);",
            [],
            "atomic operations of two sizes",
        ),
        ("*x = (long long)x[0] << (int)x[1];", [], "cannot do this"),
        ("char big[1L << 31]; big[(int)*x] = 1; *x = big[(int)x[1]];", [], "private memory"),
    ],
)
def test_what_cannot_be_compiled_is_an_error_with_its_line(tenon, tmp_path, body, options, message):
    (tmp_path / "k.cl").write_text(f"kernel void k(global float* x) {{\n{body}\n}}")
    told = tenon("compile", "k.cl", *options, "-o", "k.spv", status=1).stderr
    assert re.search(rf"k\.cl:2:\d+: error: .*{message}", told), told
    assert not (tmp_path / "k.spv").exists()


def test_an_unknown_feature_is_named(tenon, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    told = tenon("compile", "k.cl", "--features", "float80", "-o", "k.spv", status=2).stderr
    assert "float80" in told


@pytest.mark.parametrize(("old", "new"), [(b'"to":8', b'"to":X'), (b'"from":8', b'"from":9')])
def test_damaged_reflection_is_refused(shader, tenon, tmp_path, old, new):
    shader("kernel void k(global int* a, int n) { *a = n; }")
    module = tmp_path / "k.spv"
    module.write_bytes(module.read_bytes().replace(old, new))
    assert "reflection is damaged" in tenon("inspect", "k.spv", status=1).stderr


def test_neighbouring_scalars_are_loaded_together(shader):
    assembly, _ = shader("""typedef struct { float a, b, c, d; } __attribute__((aligned(16))) Four;
        kernel void k(global Four* x) { x->a = x->a * x->b + x->c * x->d; }""")
    assert len(re.findall(r"OpLoad %v4float %\w+ Aligned 16", assembly)) == 1
