"""Kernels with one fault each, and valid ones that look like them, run under TENON_CHECK.

As a program, it runs them all in this process and prints what happened to each, as JSON.

Every kernel is launched as 64 work-items in groups of 32, with these arguments:
  a      64 ints, a sub-buffer in the middle of a larger buffer
  b      64 ints
  c      16 constant ints
  l      32 local ints
  fixed  64 ints in a CL_MEM_READ_ONLY buffer
  none   null
  n      64, which the compiler does not know
"""

import json
import os
import sys
import tempfile
from dataclasses import dataclass

PARAMETERS = (
    "global int* a, global int* b, constant int* c, local int* l, global int* fixed, "
    "global int* none, int n"
)
GUARD = 0x5A5A5A5A


@dataclass(frozen=True)
class Case:
    body: str  # The fault is on its last line, unless another ends in "//!".
    report: str = ""  # A regular expression; none for a valid kernel.
    before: str = ""
    options: str = ""

    @property
    def source(self):
        return (
            f"{self.before}\nkernel void k({PARAMETERS}) {{\n"
            f"int i = get_global_id(0), me = get_local_id(0);\n{self.body}\n}}\n"
        )

    @property
    def line(self):
        lines = self.source.splitlines()
        marked = [number for number, text in enumerate(lines, 1) if text.endswith("//!")]
        return marked[0] if marked else len(lines) - 1


def outside(access, size, offset, what, room):
    return (
        f"out-of-bounds {access} of {size} bytes? at offset {offset} of {what}, "
        f"which has {room} bytes"
    )


A, B = "global argument 'a'", "global argument 'b'"
SYNC = "barrier(CLK_LOCAL_MEM_FENCE);"
CL3 = "-cl-std=CL3.0"
CL2 = "-cl-std=CL2.0"
HOLDER = "typedef struct { global int* g; local int* l; int* p; } Holder;"

BOUNDS = {
    "write one past the end": Case(
        "a[i + 1] = 1;", outside("write", 4, 256, A, 256) + r"[\s\S]*work-item \(63, 0, 0\)"
    ),
    "read one past the end": Case("b[i] = a[i + 1];", outside("read", 4, 256, A, 256)),
    "write before the start": Case("a[i - 1] = 1;", outside("write", 4, -4, A, 256)),
    "unsigned index that wraps": Case(
        "a[(uint)i - 1] = 1;", outside("write", 4, 2**34 - 4, A, 256)
    ),
    "far away": Case("a[(long)n << 36] = 1;", outside("write", 4, 2**44, A, 256)),
    "one byte": Case("((global char*)a)[4 * i + 4] = 1;", outside("write", 1, 256, A, 256)),
    "vector partly outside": Case(
        "((global int4*)(a + 4))[i / 4] = 1;", outside("write", 16, 256, A, 256)
    ),
    "vector component": Case("((global int4*)a)[n / 4].y = 1;", outside("write", 4, 260, A, 256)),
    "vload": Case("b[i] = vload4(0, a + n - 3).w;", rf"out-of-bounds read .* of {A}"),
    "vstore": Case("vstore3((int3)7, 0, a + n - 2);", rf"out-of-bounds write .* of {A}"),
    "vload_half": Case(
        "b[i] = vload_half(2 * n, (global half*)a);", outside("read", 2, 256, A, 256)
    ),
    "atomic": Case("atomic_inc(a + i + 1);", outside("atomic access", 4, 256, A, 256)),
    "exchange in a loop": Case(
        "while (atomic_cmpxchg(a + n, 5, 6) != 5) {}", outside("atomic access", 4, 256, A, 256)
    ),
    "result of a built-in": Case("frexp(1.f * i, a + n);", outside("write", 4, 256, A, 256)),
    "async copy from": Case(
        "event_t e = async_work_group_copy(l, a + 33, 32, 0); wait_group_events(1, &e);",
        outside("read", 4, 256, A, 256),
    ),
    "async copy into": Case(
        "event_t e = async_work_group_copy(l, a, 33, 0); wait_group_events(1, &e);",
        outside("write", 4, 128, "local argument 'l'", 128),
    ),
    "struct copy": Case(
        "((global Row*)a)[n / 5] = ((global Row*)b)[0];",
        outside("write", 20, 240, A, 256),
        "typedef struct { int cell[5]; } Row;",
    ),
    "gather": Case("b[i] = a[i * 7 % 65];", outside("read", 4, 256, A, 256)),
    "loop that runs too far": Case(
        "int sum = 0; for (int j = 0; j <= n; ++j) sum += a[j]; b[i] = sum;",
        outside("read", 4, 256, A, 256) + r"[\s\S]*63 more times",
    ),
    "pointer that walks": Case(
        "for (global int* p = a + i; p <= a + n; p += n) *p = 1;", outside("write", 4, 256, A, 256)
    ),
    "search that would never end": Case(
        "int j = 0; while (a[j] != 77) ++j; b[i] = j;", outside("read", 4, 256, A, 256)
    ),
    "in a helper": Case(
        "put(a + 1, i);",
        outside("write", 4, 256, A, 256),
        "void put(global int* to, int at) {\nto[at] = 1; //!\n}",
    ),
    "chosen pointer": Case("(i % 2 ? b : a)[i + 1] = 1;", outside("write", 4, 256, B, 256)),
    "swapped pointers": Case(
        "global int *p = a, *q = b;\n"
        "for (int j = 0; j < n / 32; ++j) { p[i + j] = 1; global int* t = p; p = q; q = t; }",
        outside("write", 4, 256, B, 256),
    ),
    "into another buffer": Case("a[b - a] = 1;", rf"out-of-bounds write .* of {A}"),
    "constant argument": Case(
        "b[i] = c[i % 17];", outside("read", 4, 64, "constant argument 'c'", 64)
    ),
    "constant table": Case(
        "b[i] = table[i % 4];",
        outside("read", 4, 12, "constant variable 'table'", 12),
        "constant int table[] = {1, 2, 3};",
    ),
    "constant table, constant index": Case(
        "int at = 3; b[i] = table[at];",
        outside("read", 4, 12, "constant variable 'table'", 12),
        "constant int table[] = {1, 2, 3};",
    ),
    "local argument": Case("l[me + 1] = 1;", outside("write", 4, 128, "local argument 'l'", 128)),
    "local array": Case(
        f"local int tile[32]; tile[me] = i; {SYNC} b[i] = tile[me - 1];",
        outside("read", 4, -4, "local variable 'tile'", 128),
    ),
    "local atomic": Case(
        "local int bins[4]; atomic_inc(&bins[me % 5]);",
        outside("atomic access", 4, 16, "local variable 'bins'", 16),
    ),
    "private array": Case(
        "int own[4] = {0}; own[i % 5] = 1; b[i] = own[n % 4];",
        outside("write", 4, 16, "private variable 'own'", 16),
    ),
    "private array, constant index": Case(
        "int own[4] = {0}; int at = 4; own[at] = 1; b[i] = own[0];",
        outside("write", 4, 16, "private variable 'own'", 16),
    ),
    "private scalar": Case(
        "int x = 1; int* p = &x; b[i] = p[1];", outside("read", 4, 4, "private variable 'x'", 4)
    ),
    "program-scope variable": Case(
        "counts[i % 9] = 1;",
        outside("write", 4, 32, "global variable 'counts'", 32),
        "global int counts[8];",
        CL2,
    ),
    "generic pointer": Case(
        "int* p = n > 1 ? (int*)l : (int*)a; p[me + 1] = 1;",
        outside("write", 4, 128, "local argument 'l'", 128),
        options=CL2,
    ),
    "null argument": Case(
        "b[i] = none[2];", "read of 4 bytes at offset 8 of a null pointer.*'none'"
    ),
    "null constant": Case(
        "global int* p = 0; p[3] = 1;", "write of 4 bytes at offset 12 of a null"
    ),
    "sometimes null": Case("int x, *p = i == 9 ? 0 : &x; *p = 1; b[i] = x;", "of a null pointer"),
    "write to a read-only buffer": Case("fixed[i] = 1;", "'fixed', which is read-only"),
    "atomic on a read-only buffer": Case(
        "atomic_inc(fixed);", "atomic .*'fixed', which is read-only"
    ),
    "made-up address": Case(
        "*(global int*)((ulong)n << 30) = 1;", "0x1000000000, which lies in no"
    ),
    "stored pointer": Case("global int* all[] = {a, a}; all[i % 2][n] = 1;", "lies in no known"),
    "stored null pointer": Case(
        "global int* all[] = {a, 0}; *all[i % 2] = 1;", "of a null pointer"
    ),
    "stored read-only pointer": Case(
        "global int* all[] = {a, fixed}; *all[i % 2] = 1;", "read-only"
    ),
    "stored private pointer": Case(
        "int x[2], y[2], *all[] = {x, y}; all[i % 2][n * n * n] = 1;", "lies in no known"
    ),
    "barrier in a branch": Case(f"if (me < 5) {SYNC}", "only 5 of a group's 32 work-items"),
    "return before a barrier": Case(f"if (i >= 60) return; {SYNC}", "only 28 of a group's 32"),
    "barrier in an uneven loop": Case(
        f"for (int j = 0; j < me % 3; ++j) {SYNC}", "divergent barrier: only 21 of"
    ),
    "two different barriers": Case(
        f"if (me % 2) {{ l[me] = 1; {SYNC} }} else {{ {SYNC} b[i] = 2; }}", "different barriers"
    ),
    "endless loop": Case(
        "for (size_t j = n - 1; j >= 0; --j) b[i] += a[j];", "out-of-bounds read.*offset -4 .*'a'"
    ),
    "nearly endless loop with a barrier": Case(
        f"for (size_t j = 0; j < (size_t)(n - 65); ++j) {{ {SYNC}\nb[i] += a[j]; }}",
        "out-of-bounds read.*offset 256 .*'a'",
    ),
    "wild string": Case('printf("%s", (global char*)(n * 0x10000000000L));', "in no known object"),
    "string with no end": Case(
        'char text[4] = {n}; printf("%.0s%s", text + 5, text + 4);',
        "out-of-bounds read of 1 byte at offset 4 of private variable 'text'",
    ),
}

RACES = {
    "missing barrier": Case("l[me] = i; b[i] = l[31 - me];", "read-write race.*'l'"),
    "missing second barrier": Case(
        f"l[me] = i; {SYNC} int x = l[31 - me]; l[me] = x; b[i] = x;", "read-write race.*'l'"
    ),
    "two writers, of whom one first wrote another value": Case(
        "local int last; if (me == 0) last = 1; last = 2;", "write-write race.*'last'"
    ),
    "two writers": Case("local int last; last = i;", "write-write race.*'last'"),
    "increment that is not atomic": Case(
        f"if (me == 0) l[0] = 0; {SYNC} l[0] += 1;", "race.*offset 0 of local argument 'l'"
    ),
    "atomic beside a plain write": Case("if (me == 7) l[0] = 0; else atomic_inc(l);", "race.*'l'"),
    "barrier for the wrong memory": Case(
        "l[me] = i; barrier(CLK_GLOBAL_MEM_FENCE); b[i] = l[31 - me];", "read-write race"
    ),
    "one shared byte": Case(
        "if (me == 3) l[0] = 256; if (me == 20) ((local char*)l)[3] = 9;", "write-write race"
    ),
    "async copy without its wait": Case(
        "async_work_group_copy(l, a, 32, 0); b[i] = l[31 - me];", "read-write race"
    ),
    "sub-group barrier between sub-groups": Case(
        "l[me] = i; sub_group_barrier(CLK_LOCAL_MEM_FENCE);\n"
        "if (get_num_sub_groups() > 1) b[i] = l[31 - me]; else l[0] = i;",
        "race.*'l'",
        options=CL3,
    ),
    "missing sub-group barrier": Case(
        "sub_group_barrier(CLK_LOCAL_MEM_FENCE); l[me] = i; b[i] = l[me ^ 1];",
        "read-write race.*'l'",
        options=CL3,
    ),
    "race through a stored pointer": Case(
        "local int* all[] = {l, l}; all[i % 2][me / 2] = i;", "write-write race.*'l'"
    ),
}

# Each leaves b[i] == i.
VALID = {
    "the last element": Case("a[i] = i; b[i] = a[i] + c[15] + fixed[n - 1];"),
    "a pointer outside that is never used there": Case(
        "global int* p = b - 1000; p[i + 1000] = i;"
    ),
    "guarded null": Case("b[i] = none ? none[i] : i;"),
    "vload3 at the end": Case("b[i] = i + vload3(0, fixed + n - 3).z;"),
    "stored pointers": Case(
        "local int tile[32]; int x[2]; Holder all[2] = {{a, l, x}, {b, tile, x + 1}};\n"
        "Holder h = all[n / 64]; h.l[me] = i; *h.p = h.l[me]; h.g[i] = x[1];",
        before=HOLDER,
    ),
    "through an integer": Case("*(global int*)((ulong)b + 4 * i) = i;"),
    "table of constant pointers": Case(
        "b[i] = i + names[i % 2][1] - 'x';",
        before='constant char* constant names[] = {"ax", "bx"};',
    ),
    "variable that points to another": Case(
        "b[i] = i + link[1];",
        before="global int pair[2]; global int* global link = pair;",
        options=CL2,
    ),
    "barriers in a loop": Case(
        f"l[me] = i; for (int j = 0; j < n / 32; ++j) {{ {SYNC} int x = l[31 - me]; {SYNC}\n"
        "l[me] = x; } b[i] = l[me];"
    ),
    "a barrier in some groups": Case(f"if (get_group_id(0) == 1) {SYNC} b[i] = i;"),
    "neighbouring bytes": Case(
        f"local char* p = (local char*)l; p[me] = i; {SYNC} b[i] = p[31 - me] - 31 + 2 * me;"
    ),
    "neighbouring components": Case(
        "local int2* p = (local int2*)l; if (me % 2) p[me / 2].y = i; else p[me / 2].x = i;\n"
        f"{SYNC} b[i] = l[me];"
    ),
    "components that are read and updated": Case(
        f"l[me] = i - 1; {SYNC} local int3* p = (local int3*)l + me / 4;\n"
        "if (me % 4 == 0) p->x += 1; else if (me % 4 == 1) p->yz += 1;\n"
        f"{SYNC} b[i] = l[me] + (me % 4 == 3);"
    ),
    "everyone sets one flag": Case(f"local int flag; flag = 1; {SYNC} b[i] = i * flag;"),
    "atomics and a volatile read": Case(
        f"volatile local int* p = l; if (me == 0) *p = 0; {SYNC} int old;\n"
        f"do old = *p; while (atomic_cmpxchg(p, old, old + 1) != old); {SYNC} b[i] = i + *p - 32;"
    ),
    "a component by its index": Case(
        "local int4* p = (local int4*)l + me / 4; l[me] = i; b[i] = (*p)[me % 4];"
    ),
    "under a lock": Case(
        f"if (me < 2) l[me] = 0; {SYNC} for (bool done = false; !done;)\n"
        "if (atomic_cmpxchg(l, 0, 1) == 0) { l[1] += 1; done = true; atomic_xchg(l, 0); }\n"
        f"{SYNC} b[i] = i + l[1] - 32;"
    ),
    "sub-group barriers": Case(
        "for (int j = 0; j < n / 32; ++j) { l[me] = i; sub_group_barrier(CLK_LOCAL_MEM_FENCE);\n"
        "b[i] = l[me ^ 1] ^ 1; sub_group_barrier(CLK_LOCAL_MEM_FENCE); }",
        options=CL3,
    ),
    "work-group functions in a row": Case(
        "long all = work_group_reduce_add(1L); int before = work_group_scan_exclusive_add(1);\n"
        "b[i] = work_group_broadcast(i, 0) + work_group_scan_inclusive_max(before) + all - 32;",
        options=CL3,
    ),
    "async copies": Case(
        f"l[me] = i; {SYNC} event_t e = async_work_group_copy(b + i - me, l, 32, 0);\n"
        "wait_group_events(1, &e);"
    ),
}


def run(context, queue, case):
    import numpy as np
    import pyopencl as cl

    flags = cl.mem_flags

    def buffer(array, access=flags.READ_WRITE):
        return cl.Buffer(context, access | flags.COPY_HOST_PTR, hostbuf=array)

    padded = np.full(3 * 64, GUARD, np.int32)
    padded[64:128] = 0
    b, fixed = np.zeros(64, np.int32), np.zeros(64, np.int32)
    on_device = [buffer(padded), buffer(b), buffer(fixed, flags.READ_ONLY)]
    a = on_device[0].get_sub_region(256, 256)
    c = buffer(np.zeros(16, np.int32), flags.READ_ONLY)
    kernel = cl.Program(context, case.source).build("-w " + case.options).k
    kernel.set_args(a, on_device[1], c, cl.LocalMemory(128), on_device[2], None, np.int32(64))

    with tempfile.TemporaryFile("w+") as report:
        saved = os.dup(2)
        os.dup2(report.fileno(), 2)
        try:
            cl.enqueue_nd_range_kernel(queue, kernel, (64,), (32,)).wait()
            failed = False
        except cl.Error:
            failed = True
        finally:
            os.dup2(saved, 2)
            os.close(saved)
        report.seek(0)
        text = report.read()

    for array, source in zip((padded, b, fixed), on_device, strict=True):
        cl.enqueue_copy(queue, array, source)
    intact = (padded[:64] == GUARD).all() and (padded[128:] == GUARD).all() and not fixed.any()
    return {"failed": failed, "report": text, "intact": bool(intact), "b": b.tolist()}


def main():
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    cases = VALID | (RACES if os.environ["TENON_CHECK"] == "races" else BOUNDS)
    names = sys.argv[1:] or cases
    json.dump({name: run(context, queue, cases[name]) for name in names}, sys.stdout)


if __name__ == "__main__":
    main()
