"""No source ends the host: past a limit, it gets a build error that says why.

No case is timed. Each names the limit that it must meet, and not the general one on time.
"""

import contextlib
import os
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest


def kernel(body, before=""):
    return f"{before}\nkernel void k(global int *x) {{ {body} }}\n"


def doubling(first, levels=60):
    """Macros A0 to A60, each of which is twice the one before."""
    later = (f"#define A{n + 1} A{n} A{n}\n" for n in range(levels))
    return f"#define A0 {first}\n" + "".join(later)


def pasting(first, levels=60):
    """The same, with a parameter that each pastes to."""
    later = (f"#define A{n + 1}(a) A{n}(a##_) A{n}(b)\n" for n in range(levels))
    return f"#define A0(a) {first}\n" + "".join(later)


def nested(opening, inside, closing, depth):
    return opening * depth + inside + closing * depth


PASTE = "#define JOIN(a, b) a##b\n#define TWICE(a) JOIN(a, a)"
ARRAY = "{} char a[{}]; a[x[0]] = 1; x[1] = a[x[2]];"
HELPER = "int f(int i) { char a[1L << 31]; a[i] = 1; return a[i / 2]; }"
TEMPLATE = "template <long N> struct T { static const int v = T<N + 1>::v; };"
FIBONACCI = "constexpr int f(int n) { return n < 2 ? 1 : f(n - 1) + f(n - 2); }"
INLINING = "int f0(int x) { return x * x; }" + "".join(
    f"int f{n + 1}(int x) {{ return f{n}(f{n}(x)); }}" for n in range(60)
)
CALLS = "#define A0(a) a\n" + "".join(f"#define A{n + 1}(a) A{n}(A{n}(a) a)\n" for n in range(60))
TOKENS = "more than 20 million tokens"
CXX = "-cl-std=CLC++"

# The source, what the log must say, and any options.
QUICK = {
    "parentheses": (kernel(f"*x = {nested('(', '1', ')', 10**5)};"), "nesting level exceeded"),
    "blocks": (kernel(nested("{", "", "}", 10**5)), "nesting level exceeded"),
    "recursion": (kernel("*x = f(*x);", "int f(int n) { return f(n) + 1; }"), "recursion"),
    "inlining": (kernel("*x = f60(*x);", INLINING), "once its calls are inlined"),
    "templates": (kernel("*x = T<0>::v;", TEMPLATE), "exceeded maximum depth", CXX),
    "constexpr": (kernel("constexpr int n = f(99);", FIBONACCI), "maximum step limit", CXX),
    "assembly": (kernel('__asm__("ud2");'), "inline assembly"),
    "assembly outside": (kernel("", '__asm__(".rept 1 << 40");'), "assembly at program scope"),
    "private array": (kernel(ARRAY.format("", "1L << 40")), "GiB of private variables"),
    "private array that wraps": (kernel(ARRAY.format("", "1L << 60")), "GiB of private"),
    "private arrays of calls": (kernel("*x = f(f(f(*x)));", HELPER), "GiB of private variables"),
    "local array": (kernel(ARRAY.format("local", "1L << 60")), "has more than 1 GiB"),
    "constant array": (kernel("*x = a[*x];", "constant char a[1L << 40] = {1};"), "than 1 GiB"),
    "global array": (kernel("a[*x]++;", "char a[1L << 50];"), "device allows", "-cl-std=CL2.0"),
    "array beyond size_t": (kernel(ARRAY.format("", "1L << 62][4")), "array is too large"),
    "sparse initialiser": (kernel("", "constant int a[] = {[2000000000] = 1};"), "out of memory"),
    "header in itself": ('#include "self.h"', "nested too deeply"),
    "header twice in itself": ('#include "twice.h"', "nested too deeply"),
    "header tree": ('#include "tree.h"', "includes more than"),
    "endless header": ('#include "/dev/zero"', "not supported"),
    "macro pastes": (kernel(f"int {nested('TWICE(', 'a', ')', 60)};", PASTE), TOKENS),
    "macro arguments": (kernel(nested("D(", ";", ")", 60), "#define D(a) a a"), TOKENS),
    "macros to nothing": (doubling("") + kernel("A60"), TOKENS),
    "macros to terms": (doubling("+ 1") + kernel("*x = 0 A60;"), TOKENS),
    "macros to warnings": (doubling("x = 1;") + kernel("A60"), TOKENS),
    "macros in a condition": (doubling("+ 1") + "#if A60\n#endif", TOKENS),
    "macros that call macros": (CALLS + kernel("A60(x = 1;)"), TOKENS),
    "crash pragma": ("#pragma clang __debug crash\n#error still here", "still here"),
}

# These take seconds each.
SLOW = {
    "prefix operators": (kernel(f"*x = {'!' * 2_000_000}1;"), "nested too deeply"),
    # The size of these shows only as they expand.
    "pasting macros to nothing": (pasting("") + kernel("A60(i)"), TOKENS),
    "pasting macros to warnings": (pasting("x = 1;") + kernel("A60(i)"), TOKENS),
}

HEADERS = {
    "self.h": '#include "self.h"\n',
    "twice.h": '#include "twice.h"\n' * 2,
    "tree.h": "#if __INCLUDE_LEVEL__ < 60\n" + '#include "tree.h"\n' * 2 + "#endif\n",
}


def compilers_cpu_seconds():
    """Of this process's children, whether or not they have ended."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            if int(fields[1]) == os.getpid():
                ticks += int(fields[11]) + int(fields[12])
    return ticks / os.sysconf("SC_CLK_TCK") + sum(os.times()[2:4])


@pytest.mark.parametrize("name", QUICK | SLOW)
def test_it_is_refused_and_the_next_build_works(device, scale, tmp_path, name):
    if name not in scale(QUICK, QUICK | SLOW):
        pytest.skip("it takes seconds, so only `./dev stress` runs it")
    for header, text in HEADERS.items():
        (tmp_path / header).write_text(text)
    source, reason, *options = (QUICK | SLOW)[name]
    start = compilers_cpu_seconds()
    with pytest.raises(cl.RuntimeError, match="BUILD_PROGRAM_FAILURE") as refusal:
        device.program(source, ["-I", str(tmp_path), *options])
    print(f"\n{name}: refused after {compilers_cpu_seconds() - start:.2f} CPU seconds")
    assert reason in str(refusal.value)

    x = np.zeros(1, np.int32)
    device.run(kernel("*x = 7;", f"// {name}"), (1,), None, x)
    assert x[0] == 7


# Each names A60, but the preprocessor never expands it.
UNEXPANDED = {
    "dropped": "#define B DROP(A60)",
    "dropped by a parameter": "#define CALL(f) f(A60)\n#define B CALL(DROP)",
    "dropped by another name": "#define OTHER DROP\n#define B OTHER(A60)",
    "dropped by a pasted name": "#define B DR##OP(A60)",
    "dropped after a bracket": "#define OPEN DROP(\n#define B OPEN A60)",
    "dropped among many": "#define FIRST(a, ...) a\n#define B FIRST(, A60)",
    "pasted": "#define B int A60##_",
    "a string": "#define TEXT(a) #a\n#define B (void)TEXT(A60)",
    "a parameter's name": "#define SAME(A60) A60\n#define B SAME()",
    "undefined": "#define B int A60\n#undef A60",
}


@pytest.mark.parametrize("name", UNEXPANDED)
def test_a_huge_macro_counts_only_if_it_is_expanded(device, name):
    macros = doubling("x") + "#define DROP(a)\n" + UNEXPANDED[name]
    x = np.zeros(1, np.int32)
    device.run(kernel("B; DROP(A60); *x = 7;", macros), (1,), None, x)
    assert x[0] == 7


def test_a_source_of_millions_of_tokens_builds(device):
    """It is long enough to be preprocessed a second time, which must leave no trace."""
    source = kernel("A17 *x = __COUNTER__ + 7;", doubling(";" * 17, 17))
    x = np.zeros(1, np.int32)
    device.run(source, (1,), None, x)
    assert x[0] == 7


@pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")
def test_a_flood_of_warnings_is_cut_short(device):
    program = device.program(doubling("x = 1;", 12) + kernel("A12"))
    log = program.get_build_info(device.device, cl.program_build_info.LOG)
    assert log.count("warning: ") == 1000
    assert "later warnings are not shown" in log


@pytest.mark.cpu
def test_global_variables_must_fit_the_device_together(device):
    size = device.device.max_mem_alloc_size
    with pytest.raises(cl.RuntimeError, match="for all variables together"):
        device.program(kernel("a[*x] = b[*x];", f"char a[{size}], b[{size}];"), "-cl-std=CL2.0")


# Each call has an array of its own, which lives across a barrier.
@pytest.mark.cpu
@pytest.mark.parametrize("calls", [1, 6])
def test_the_group_that_the_driver_allows_has_room_for_its_private_data(device, calls):
    helper = """
        int f(int i) {
          char a[30 << 20];
          a[i] = i;
          barrier(CLK_GLOBAL_MEM_FENCE);
          return a[i & 127] + 1;
        }"""
    k = device.kernel(kernel("x += get_global_id(0);" + "*x = f(*x);" * calls, helper))
    most = k.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, device.device)
    for group in (None, (most,)):
        x = np.zeros(256, np.int32)
        device.run(k, x.shape, group, x)
        assert (x == calls).all()
