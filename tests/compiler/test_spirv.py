"""Programs made from SPIR-V."""

import numpy as np
import pyopencl as cl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spirv_modules import assemble, elementwise, from_source, module

X = np.array([7, -7, 7, -7, 0, 6, 2**31 - 1, -(2**31), -2, 0x01FF8040], np.int32)
Y = np.array([3, 3, -3, -3, 5, -3, 2**31 - 1, 9, -1, 0x7F80FF02], np.int32)
WIDE_X, WIDE_Y = X.astype(np.int64), Y.astype(np.int64)
UX, UY = X.view(np.uint32).astype(np.uint64), Y.view(np.uint32).astype(np.uint64)


def program(device, code, options=""):
    return cl.Program(device.context, code).build(options)


def run_elementwise(device, built, x=X, y=Y):
    x = x.copy()
    device.run(built.k, x.shape, None, x, y.copy())
    return x


def byte_dot(x_type, y_type):
    return (X.view(x_type).astype(np.int64) * Y.view(y_type)).reshape(-1, 4).sum(axis=1)


def high_half(operation):
    return f"%w = {operation} %pair %x %y; %r = OpCompositeExtract %int %w 1"


def as_floats(operation):
    return f"""%a = OpConvertSToF %float %x; %b = OpConvertSToF %float %y
               %f = {operation} %float %a %b; %r = OpConvertFToS %int %f"""


FX, FY = X.astype(np.float32), Y.astype(np.float32)

# What Clang never writes.
OPERATIONS = {
    "SMod": ("%r = OpSMod %int %x %y", X % Y),
    "FMod": (as_floats("OpFMod"), np.mod(FX, FY)),
    "FRem": (as_floats("OpFRem"), np.fmod(FX, FY)),
    "IAddCarry": (high_half("OpIAddCarry"), (UX + UY) >> np.uint64(32)),
    "ISubBorrow": (high_half("OpISubBorrow"), UX < UY),
    "UMulExtended": (high_half("OpUMulExtended"), UX * UY >> np.uint64(32)),
    "SMulExtended": (high_half("OpSMulExtended"), WIDE_X * WIDE_Y >> 32),
    "SDot": ("%r = OpSDot %int %x %y PackedVectorFormat4x8Bit", byte_dot("i1", "i1")),
    "SUDot": ("%r = OpSUDot %int %x %y PackedVectorFormat4x8Bit", byte_dot("i1", "u1")),
    "UDotAccSat": (
        "%r = OpUDotAccSat %int %x %y %x PackedVectorFormat4x8Bit",
        np.minimum(byte_dot("u1", "u1") + UX.astype(np.int64), 2**32 - 1),
    ),
    "BitFieldSExtract": ("%r = OpBitFieldSExtract %int %x %char_1 %long_3", X << 28 >> 29),
    "BitFieldInsert": (
        "%r = OpBitFieldInsert %int %x %y %int_4 %int_8",
        X & ~0xFF0 | Y << 4 & 0xFF0,
    ),
    "shift by another width": ("%r = OpShiftRightArithmetic %int %x %char_2", X >> 2),
    "SatConvertSToU": ("%c = OpSatConvertSToU %char %x; %r = OpUConvert %int %c", X.clip(0, 255)),
    "Any": (
        """%a = OpSLessThan %bool %x %int_0; %b = OpSLessThan %bool %y %int_0
           %v = OpCompositeConstruct %bool2 %a %b; %any = OpAny %bool %v
           %r = OpSelect %int %any %x %y""",
        np.where((X < 0) | (Y < 0), X, Y),
    ),
    "PtrDiff": ("%r = OpPtrDiff %int %px %xs", np.arange(len(X))),
    "address of a built-in": (
        "%p = OpAccessChain %lane %ids %int_0; %v = OpLoad %long %p; %r = OpUConvert %int %v",
        np.arange(len(X)),
    ),
    "two cases with one target": (
        """OpSwitch %y %other 3 %end 5 %end
           %other = OpLabel; OpBranch %end
           %end = OpLabel; %r = OpPhi %int %x %entry %y %other""",
        np.where((Y == 3) | (Y == 5), X, Y),
    ),
    "CompareExchange": (
        """%old = OpAtomicCompareExchange %int %py %int_1 %int_16 %int_0 %x %int_3
           %now = OpLoad %int %py; %r = OpIAdd %int %old %now""",
        WIDE_Y + np.where(Y == 3, X, Y),
    ),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(device, name):
    body, expected = OPERATIONS[name]
    code = elementwise(
        body,
        declarations="""%pair = OpTypeStruct %int %int; %lane = OpTypePointer Input %long
            %bool2 = OpTypeVector %bool 2""",
        capabilities="""OpCapability DotProduct; OpCapability DotProductInput4x8BitPacked
            OpCapability BitInstructions
            OpExtension "SPV_KHR_integer_dot_product"; OpExtension "SPV_KHR_bit_instructions" """,
    )
    assert_array_equal(run_elementwise(device, program(device, code)), expected.astype(np.int32))


@pytest.mark.parametrize(("mode", "expected"), [("RTP", np.ceil), ("RTN", np.floor)])
def test_decorated_conversions_round_and_saturate(device, mode, expected):
    code = elementwise(
        """%f = OpConvertSToF %float %x; %q = OpFDiv %float %f %float_4
           %c = OpConvertFToS %char %q; %r = OpSConvert %int %c""",
        annotations=f"""OpDecorate %group SaturatedConversion; %group = OpDecorationGroup
                        OpGroupDecorate %group %c; OpDecorate %c FPRoundingMode {mode}""",
    )
    result = run_elementwise(device, program(device, code))
    assert_array_equal(result, expected(X / 4).clip(-128, 127))


SPECIALIZED = {
    "body": "%a = OpIMul %int %x %twice; %r = OpSelect %int %flag %a %y",
    "declarations": """%n = OpSpecConstant %int 5; %flag = OpSpecConstantTrue %bool
        %twice = OpSpecConstantOp %int IAdd %n %n; %array = OpTypeArray %int %twice""",
    "annotations": "OpDecorate %n SpecId 7; OpDecorate %flag SpecId 8",
}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [([], X * 10), ([(7, np.int32(9)), (7, np.int32(2))], X * 4), ([(8, np.uint8(0))], Y)],
)
def test_specialization_constants(device, settings, expected):
    made = cl.Program(device.context, elementwise(**SPECIALIZED))
    for number, value in settings:
        made._get_prg().set_specialization_constant(number, value.tobytes())
    assert_array_equal(run_elementwise(device, made.build()), expected)


@pytest.mark.parametrize("version", ["1.0", "1.1", "1.2", "1.3", "1.4"])
def test_each_version_in_either_byte_order(device, version):
    code = elementwise("%r = OpISub %int %x %y", version=version)
    swapped = np.frombuffer(code, np.uint32).byteswap().tobytes()
    for words in code, swapped:
        built = cl._cl._create_program_with_il(device.context, words)
        built.build(b"")
        x = X.copy()
        device.run(cl.Kernel(built, "k"), x.shape, None, x, Y.copy())
        assert_array_equal(x, X - Y)


def test_debug_instructions_need_not_be_valid(device):
    code = elementwise(
        "%note = OpExtInst %void %debug DebugScope %int; %r = OpNot %int %x",
        capabilities='%debug = OpExtInstImport "OpenCL.DebugInfo.100"',
    )
    assert_array_equal(run_elementwise(device, program(device, code)), ~X)


@pytest.mark.filterwarnings("ignore:Pre-build attribute access")
def test_spirv_and_source_link_both_ways(device):
    code = elementwise(
        "%r = OpFunctionCall %int %outer %x",
        declarations="""%unary = OpTypeFunction %int %int
            %offset = OpVariable %ints CrossWorkgroup %int_100
            %outer = OpFunction %int None %unary; %o = OpFunctionParameter %int; OpFunctionEnd
            %inner = OpFunction %int None %unary; %v = OpFunctionParameter %int; %l = OpLabel
            %n = OpNot %int %v; OpReturnValue %n; OpFunctionEnd""",
        annotations="""OpDecorate %outer LinkageAttributes "outer" Import
            OpDecorate %inner LinkageAttributes "inner" Export
            OpDecorate %offset LinkageAttributes "offset" Export""",
    )
    source = (
        "int inner(int); extern global int offset; int outer(int x) { return inner(x) ^ offset; }"
    )
    objects = [
        cl.Program(device.context, code).compile(),
        cl.Program(device.context, source).compile("-cl-std=CL3.0"),
    ]
    assert_array_equal(run_elementwise(device, cl.link_program(device.context, objects)), ~X ^ 100)


def test_kernel_is_described(device):
    code = module(
        """%packed = OpTypeStruct %char %int; %floats = OpTypePointer Workgroup %float
        %signature = OpTypeFunction %void %ints %packed %floats
        %k = OpFunction %void None %signature
        %out = OpFunctionParameter %ints; %value = OpFunctionParameter %packed
        %tile = OpFunctionParameter %floats
        %entry = OpLabel; %v = OpCompositeExtract %int %value 1; OpStore %out %v
        OpReturn; OpFunctionEnd""",
        entry='OpEntryPoint Kernel %k "k"; OpExecutionMode %k LocalSize 2 1 1',
        annotations="""OpName %out "out"; OpName %packed "struct.Pair"
            OpDecorate %packed CPacked; OpDecorate %out FuncParamAttr NoAlias""",
    )
    kernel = program(device, code, "-cl-kernel-arg-info").k
    info = cl.kernel_arg_info
    assert [kernel.get_arg_info(n, info.TYPE_NAME) for n in range(3)] == ["int*", "Pair", "float*"]
    assert kernel.get_arg_info(0, info.NAME) == "out"
    assert kernel.get_arg_info(0, info.TYPE_QUALIFIER) == cl.kernel_arg_type_qualifier.RESTRICT
    required = cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE
    assert kernel.get_work_group_info(required, device.device) == [2, 1, 1]
    out = np.zeros(1, np.int32)
    device.run(kernel, (2,), (2,), out, bytes([9, 1, 2, 3, 4]), cl.LocalMemory(4))
    assert out[0] == 0x04030201


REFUSALS = {
    "OpTypePipe": {
        "declarations": "%p = OpTypePipe ReadOnly",
        "capabilities": "OpCapability Pipes",
    },
    "lib.cl:12:3: error: function 'missing' is not defined": {
        "body": "OpLine %file 12 3; %r = OpFunctionCall %int %f",
        "declarations": "%t = OpTypeFunction %int; %f = OpFunction %int None %t; OpFunctionEnd",
        "annotations": """%file = OpString "lib.cl"
            OpDecorate %f LinkageAttributes "missing" Import""",
    },
    "too large": {"declarations": "%huge = OpTypeArray %int %long_1000000000000000"},
    "has the wrong type": {"declarations": "%bad = OpSpecConstantOp %int IAdd %int_1 %float_1"},
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_cannot_be_built_is_named(device, message):
    code = elementwise(**{"body": "%r = OpCopyObject %int %x"} | REFUSALS[message])
    with pytest.raises(cl.RuntimeError, match=message):
        program(device, code)


def test_what_is_not_opencl_spirv_is_refused_at_once(device):
    shader = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450"
    whole = elementwise("%r = OpCopyObject %int %x")
    for code in assemble(shader), elementwise("%r = OpFAdd %int %x %y"), whole[:-4], whole[:21]:
        with pytest.raises(cl.LogicError, match="INVALID_VALUE"):
            cl.Program(device.context, code)


def calls(names, arguments):
    return [f"{name}({arguments})" for name in names.split()]


def float_expressions():
    trigonometry = "cos exp exp2 exp10 log log2 log10 rsqrt sin sqrt tan"
    return [
        *calls(
            "acos acospi asin asinh asinpi atan atanh atanpi cbrt ceil cosh cospi erfc erf", "a"
        ),
        *calls("expm1 fabs floor ilogb lgamma log1p logb rint round sinh sinpi tanh tanpi", "a"),
        *calls(f"tgamma trunc degrees radians sign {trigonometry}", "a"),
        *(f"{p}_{f}" for p in ("half", "native") for f in calls(f"{trigonometry} recip", "a")),
        *calls("atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter", "a, -b"),
        *calls("pow powr remainder half_divide half_powr native_divide native_powr", "a, b"),
        *calls("max min step", "a, b"),
        *calls("fma mad mix smoothstep clamp bitselect", "a, b, 2.0f"),
        *calls("ldexp pown rootn", "a, 3"),
        *(f"({call} + 8 * t)" for call in calls("fract modf sincos", "5 * a, &t")),
        *(f"({call} + 8 * n)" for call in calls("frexp lgamma_r", "5 * a, &n")),
        *calls("distance fast_distance dot", "v, v.wzyx"),
        *calls("length fast_length", "v"),
        *("acosh(1 + a)", "cross(v, v.wzyx).y", "normalize(v).x", "fast_normalize(v).x"),
        *("shuffle2(v, -v, (uint2)(i, 5)).x", "shuffle(v, (uint2)(i, 1)).x", "vload3(i, in).z"),
        *("isnan(nan((uint)i))", "isnormal(a)", "signbit(a - b)", "a / b"),
        *("vload_half(2 * i + 1, (global half*)in)", "convert_int_rtp(9 * a)"),
    ]


def integer_expressions():
    pairs = "abs_diff add_sat hadd rhadd max min mul_hi rotate sub_sat"
    return [
        expression
        for a, b in (("a", "b"), ("(uint)a", "(uint)b"))
        for expression in (
            *calls("abs clz ctz popcount", a),
            *calls(pairs, f"{a}, {b}"),
            *calls("mad_hi mad_sat select", f"{a}, {b}, {a} >> 1"),
            *(f"clamp({a}, {a} & 0, {b} >> 4 & 0xFFFFFF)", f"mul24({a} >> 9, {b} >> 9)"),
            *(f"mad24({a} >> 9, {b} >> 9, {a})", f"upsample({a}, (uint)b) >> 16"),
            *(f"{a} {operator} {b}" for operator in ("/", "%", "<", ">=", ">>", "^")),
        )
    ]


def both_ways(device, source, size, group, *args, options="-O2"):
    """The first argument after a run of the source, and after one of its SPIR-V."""
    results = []
    for text in source, from_source(source, options):
        copies = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
        device.run(program(device, text, "-cl-std=CL3.0").k, size, group, *copies)
        results.append(copies[0])
    return results


@pytest.mark.parametrize(
    ("kind", "expressions"), [("float", float_expressions()), ("int", integer_expressions())]
)
def test_builtins_are_those_of_the_source(device, kind, expressions):
    stores = "".join(f"out[{n} * 8 + i] = {text};\n" for n, text in enumerate(expressions))
    source = f"""kernel void k(global {kind}* out, global {kind}* in) {{
        size_t i = get_global_id(0); {kind} a = in[i], b = in[i + 8], t; int n;
        {kind}4 v = vload4(i, in); {stores} }}"""
    random = np.random.default_rng(1)
    inputs = (
        random.random(32, np.float32)
        if kind == "float"
        else random.integers(-(2**31), 2**31, 32, np.int32)
    )
    out = np.zeros((len(expressions), 8), inputs.dtype)
    expected, got = both_ways(device, source, (8,), None, out, inputs)
    for text, wanted, row in zip(expressions, expected, got, strict=True):
        assert_allclose(row, wanted, rtol=1e-6 if kind == "float" else 0, err_msg=text)


KERNELS = {
    "structs and constants": """
        typedef struct { char tag; int3 v; short w[3]; } S;
        constant S table[2] = {{1, {2, 3, 4}, {5, 6, 7}}, {8, {9, 10, 11}, {12, 13, 14}}};
        int sum(S s, int n) { return s.tag + s.v.z + s.w[n % 3]; }
        kernel void k(global int* x) {
            int i = get_global_id(0), own[5];
            for (int n = 0; n < 5; ++n) own[n] = sum(table[(n + i) & 1], x[i] + n);
            switch (x[i] % 4) { case 0: case 2: x[i] = own[i % 5]; break; default: x[i] += own[1]; }
        }""",
    "work-items and local memory": """kernel void k(global int* x) {
            local int tile[64];
            size_t i = get_global_id(0), l = get_local_id(0);
            event_t copied = async_work_group_copy(tile, x + i - l, 64, 0);
            wait_group_events(1, &copied);
            int mirrored = tile[63 - l];
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_add(&tile[0], mirrored); atomic_max(&tile[1], -mirrored); atomic_inc(&tile[2]);
            barrier(CLK_LOCAL_MEM_FENCE);
            x[i] = tile[l] + mirrored * get_group_id(0) + get_num_groups(0) * get_local_size(0)
                   + get_global_size(0) * get_work_dim() + get_local_linear_id();
        }""",
    "generic pointers": """
        int where(int* p) { return *p + (to_local(p) ? 100 : to_global(p) ? 200 : 0); }
        kernel void k(global int* x) {
            local int shared[64];
            int i = get_global_id(0), own = 5;
            shared[i % 64] = i;
            x[i] = where(i % 3 == 0 ? (int*)&own : i % 3 == 1 ? (int*)&shared[i % 64] : x + i);
        }""",
    "groups": """kernel void k(global int* x) {
            int i = get_global_id(0), v = x[i] - 40;
            x[i] = work_group_reduce_min(v) + 3 * work_group_scan_exclusive_max((uint)v)
                   + work_group_broadcast(v, 5) + work_group_any(v > 50) + sub_group_all(v > 0)
                   + sub_group_scan_inclusive_add(v) * get_sub_group_id() + get_sub_group_local_id()
                   + sub_group_broadcast(v, 2) + get_num_sub_groups();
        }""",
    "non-uniform groups": """kernel void k(global int* x) {
            int i = get_global_id(0), v = x[i];
            int r = sub_group_shuffle_xor(v, 3) + sub_group_shuffle(v, i % 5)
                    + sub_group_clustered_reduce_add(v, 4);
            if (v % 3) r += sub_group_non_uniform_scan_inclusive_xor(v) + sub_group_elect()
                            + sub_group_ballot_bit_count(sub_group_ballot(v & 1))
                            + sub_group_broadcast_first(v) + sub_group_non_uniform_any(v > 70);
            x[i] = r + get_sub_group_lt_mask().x;
        }""",
}


@pytest.mark.parametrize("options", ["-O0", "-O2"])
@pytest.mark.parametrize("name", KERNELS)
def test_kernel_does_what_its_source_does(device, name, options):
    x = np.random.default_rng(2).integers(0, 100, 128, np.int32)
    expected, got = both_ways(device, KERNELS[name], (128,), (64,), x, options=options)
    assert_array_equal(got, expected)
    assert (got != x).any()


@pytest.mark.parametrize("options", ["-O0", "-O2"])
def test_printf(device, capfd, options):
    source = r"""kernel void k(global int* x) { printf("%d %s %v2hld\n", *x, "and", (int2)*x); }"""
    built = program(device, from_source(source, options))
    device.run(built.k, (1,), None, np.array([42], np.int32))
    assert capfd.readouterr().out == "42 and 42,42\n"


def test_images_are_those_of_the_source(device):
    source = """kernel void k(global float4* out, read_only image2d_t in, sampler_t given,
                              write_only image2d_t bytes) {
        const sampler_t own = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
        int i = get_global_id(0);
        out[i] = read_imagef(in, own, (float2)(i * 0.3f, 0.7f)) + read_imagef(in, (int2)(i, 1))
                 + read_imagef(in, given, (int2)(i - 2, 0)) + get_image_height(in);
        write_imageui(bytes, (int2)(i, 0), (uint4)(100 * i));
    }"""
    pixels = np.random.default_rng(3).random((3, 4, 4), np.float32)
    image = cl.image_from_array(device.context, pixels, 4)
    written = np.zeros((1, 4, 4), np.uint8)
    target = cl.image_from_array(device.context, written, 4, "w")
    sampler = cl.Sampler(device.context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    out = np.zeros((4, 4), np.float32)
    expected, got = both_ways(device, source, (4,), None, out, image, sampler, target)
    assert_allclose(got, expected, rtol=1e-6)
    cl.enqueue_copy(device.queue, written, target, origin=(0, 0), region=(4, 1))
    assert_array_equal(written[0, :, 0], [0, 100, 200, 255])


@pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")
def test_a_damaged_module_is_refused_or_built_but_never_crashes_the_compiler(device):
    whole = np.frombuffer(from_source(KERNELS["structs and constants"], "-O1"), np.uint32)
    random = np.random.default_rng(4)
    outcomes = set()
    for _ in range(200):
        words = whole.copy()
        words[random.integers(5, len(words))] = random.integers(whole[3])
        try:
            program(device, words.tobytes())
            outcomes.add("built")
        except cl.Error as error:
            assert "crashed" not in str(error) and "internal" not in str(error)
            outcomes.add("refused")
    assert outcomes == {"built", "refused"}
