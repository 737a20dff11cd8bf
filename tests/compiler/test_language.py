"""What the shared lowering promises, seen from a running kernel."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("name", ["char", "short", "int", "long", "uint", "ulong"])
def test_division_never_traps_and_is_otherwise_exact(device, name):
    dtype = np.dtype({"char": "i1", "short": "i2", "int": "i4", "long": "i8"}.get(name.lstrip("u")))
    dtype = np.dtype(f"u{dtype.itemsize}") if name.startswith("u") else dtype
    info = np.iinfo(dtype)
    values = [0, 1, 2, 7, info.max, info.max - 1, info.min] + ([-1, -7] if info.min else [])
    pairs = [(n, d) for n in values for d in values]
    n, d = (np.array(column, dtype) for column in zip(*pairs, strict=True))
    out = np.zeros((len(pairs), 2, 2), dtype)
    source = f"""kernel void k(global {name}* n, global {name}* d, global {name}4* out) {{
        size_t i = get_global_id(0);
        {name}2 vector = ({name}2)n[i] / ({name}2)(d[i], 1), rest = ({name}2)n[i] % ({name}2)d[i];
        out[i] = ({name}4)(({name})(n[i] / d[i]), ({name})(n[i] % d[i]), vector.x, rest.y);
    }}"""
    device.run(source, (len(pairs),), None, n, d, out)
    for (n, d), got in zip(pairs, out.tolist(), strict=True):
        if d != 0 and (n, d) != (info.min, -1):
            quotient = abs(n) // abs(d) * (1 if (n < 0) == (d < 0) else -1)
            assert got == [[quotient, n - quotient * d]] * 2, (n, d)


def test_division_of_long_long(device):
    x = np.array([2**62, 3], np.uint64)
    device.run("kernel void k(global ulong* x) { *x = x[0] * 8ULL / x[1] >> 2; }", (1,), None, x)
    assert x[0] == 2**65 // 3 >> 2


def test_types_may_be_punned(device):
    x = np.zeros(2, np.int32)
    source = """void both(global int* i, global float* f) { *i = 1; *f = 2; i[1] = *i; }
                kernel void k(global int* x, int zero) { both(x, (global float*)x + zero); }"""
    device.run(source, (1,), None, x, np.int32(0))
    assert_array_equal(x.view(np.float32), [2, 2])


def test_work_items_may_share_a_vector_by_components(device):
    x = np.zeros((64, 4), np.int32)
    source = """kernel void k(global int4* x) {
        int i = get_global_id(0), part = i % 3;
        if (part == 0) x[i / 3].x = i; else if (part == 1) x[i / 3].wy = (int2)(i, -i);
        else x[i / 3].z += i;
    }"""
    device.run(source, (192,), None, x)
    first = 3 * np.arange(64)
    assert_array_equal(x, np.stack([first, -first - 1, first + 2, first + 1], axis=1))


def test_restrict_does_not_hold_a_value_across_a_barrier(device):
    x = np.zeros(32, np.int32)
    source = """void turn(local int* restrict l, int me) {
        l[me] = 1; barrier(CLK_LOCAL_MEM_FENCE);
        if (me == 0) for (int j = 0; j < 32; ++j) l[j] = j;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    kernel void k(global int* restrict x, local int* restrict l) {
        int me = get_local_id(0); turn(l, me); x[me] = l[me];
    }"""
    device.run(source, (32,), (32,), x, device.cl.LocalMemory(128))
    assert_array_equal(x, np.arange(32))


def test_a_kernel_that_calls_a_kernel_passes_a_copy(device):
    x = np.zeros(2, np.int32)
    program = device.program("""
        typedef struct { int v[4]; } S;
        kernel void inner(S s, global int* x) { s.v[x[0]] += 5; x[0] = s.v[0]; }
        kernel void outer(S s, global int* x) { inner(s, x); x[1] = s.v[0]; }""")
    device.run(program.outer, (1,), None, np.arange(1, 5, dtype=np.int32).tobytes(), x)
    assert_array_equal(x, [6, 1])


def test_generic_pointers_know_their_space(device):
    x = np.zeros((6, 2), np.int32)
    source = """
        int space(int* p) { return !!to_global(p) + 2 * !!to_local(p) + 4 * !!to_private(p); }
        kernel void k(global int* x, local int* l) {
            int i = get_global_id(0), own = 0;
            int* stored[] = {x, l, &own};
            x[2 * i] = space(i % 3 == 0 ? (int*)x : i % 3 == 1 ? (int*)l : &own);
            x[2 * i + 1] = space(stored[i % 3]);
        }"""
    device.run(device.kernel(source, "-cl-std=CL2.0"), (6,), (6,), x, device.cl.LocalMemory(4))
    assert_array_equal(x, [[1, 1], [2, 2], [4, 4]] * 2)


def test_variables_start_from_their_initialisers_and_are_shared(device):
    program = device.program(
        """
        typedef struct { char tag; float3 v; global int* p; constant char* text; } S;
        global int numbers[100] = {5, 6, 7};
        global S s = {'t', (float3)(1, 2, 3), numbers + 2, "hello"};
        global int* constant fixed = &numbers[1];
        kernel void step(void) { static global int calls = 10; numbers[99] = ++calls; *s.p += 1; }
        kernel void look(global int* x) {
            x[0] = s.tag; x[1] = s.v.z; x[2] = numbers[2]; x[3] = s.text[4]; x[4] = *fixed;
            x[5] = numbers[99]; x[6] = s.p == numbers + 2;
        }""",
        "-cl-std=CL3.0",
    )
    for _ in range(2):
        device.run(program.step, (1,), None)
    x = np.zeros(7, np.int32)
    device.run(program.look, (1,), None, x)
    assert_array_equal(x, [ord("t"), 3, 9, ord("o"), 6, 12, 1])


@pytest.mark.parametrize("version", ["CL1.2", "CL2.0"])
def test_size_queries_follow_a_pointer_to_its_allocation(device, version):
    source = """
        constant short table[50] = {1, 2};
        size_t count(const global void* p) { return tenon_dim_x(p); }
        kernel void k(global ulong* out, global float4* a, global char* b, constant int* c,
                      local long* l, int n) {
            int i = get_global_id(0);
            out += 10 * i;
            global char *p = (global char*)a, *q = b;
            for (int j = 0; j < n + i; ++j) { global char* t = p + 1; p = q; q = t; }
            out[0] = count(a + 3);
            out[1] = count(i ? (global void*)a : (global void*)b);
            out[2] = tenon_byte_size(p);
            out[3] = tenon_element_size(q);
            out[4] = tenon_dim_y(a) + tenon_dim_z(a);
            out[5] = tenon_dim_x(i ? (constant void*)table : (constant void*)c);
            out[6] = tenon_element_size(table);
            out[7] = tenon_dim_x(l);
            out[8] = count((global void*)(((ulong)b + 15) & ~15UL));
            out[9] = tenon_byte_size(i ? b : 0);
        }"""
    out = np.zeros((2, 10), np.uint64)
    buffers = [np.zeros(size, np.uint8) for size in (160, 33, 28)]
    kernel = device.kernel(source, f"-cl-std={version}")
    device.run(kernel, (2,), (2,), out, *buffers, device.cl.LocalMemory(40), np.int32(3))
    assert out.tolist() == [
        [10, 33, 33, 16, 2, 7, 2, 5, 33, 0],
        [10, 10, 160, 1, 2, 50, 2, 5, 33, 33],
    ]


@pytest.mark.parametrize("language", ["CLC++", "CLC++2021"])
def test_constructors_run_once_and_in_order(device, language):
    source = """
        int made;
        template <int Step> struct Counted {
            int number;
            Counted() : number(made += Step) {}
            ~Counted() { made = -1; }
        };
        namespace first { Counted<1> object; }
        Counted<10> second;
        struct Base { int a, b; };
        struct Derived : Base {};
        kernel void k(global int3& out, Derived d) {
            auto sum = [&] { return d.a + d.b; };
            out = (int3)(first::object.number, second.number, made++ + sum());
        }"""
    kernel = device.kernel(source, f"-cl-std={language}")
    out = np.zeros(4, np.int32)
    for launch in range(2):
        device.run(kernel, (1,), None, out, np.array([100, 200], np.int32).tobytes())
        assert_array_equal(out[:3], [1, 11, 311 + launch])
