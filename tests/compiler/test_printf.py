"""What kernels print. tests/abi covers the formats themselves."""

import numpy as np
import pytest


@pytest.fixture
def printed(device, capfd):
    def run(body, size=(1,), group=None, before="", offset=None):
        source = f"{before}\nkernel void k(global int* out, int one) {{ {body} }}"
        out = np.zeros(1, np.int32)
        device.run(device.kernel(source, "-w"), size, group, out, np.int32(1), offset=offset)
        return capfd.readouterr().out

    return run


def test_scalars_vectors_and_strings(printed):
    body = r"""printf("%c %hd %5.1f %lx %s|%-4.2s|%v3hhu %v2lf %lld\n", 'a', (short)-one, 2.5f,
                      1UL << 40, "text", "cut", (uchar3)(1, 2, 255), (double2)0.5, 7LL);"""
    assert printed(body) == "a -1   2.5 10000000000 text|cu  |1,2,255 0.500000,0.500000 7\n"


def test_precision_bounds_what_is_read(device, capfd):
    """Whole, these strings would overflow the buffer."""
    source = r"""kernel void k(global char *text) {
                   printf("%.4s%.*s%.*s\n", text, 2, text, -1, "!"); }"""
    text = np.frombuffer(b"A" * (1 << 20) + b"\0", np.int8)
    device.run(device.kernel(source, "-w"), (300,), None, text)
    assert capfd.readouterr().out == "AAAAAA!\n" * 300


def test_result_is_zero(printed):
    assert printed('printf("%d", printf("x"));') == "x0"


def test_work_item_order_whatever_the_groups(printed):
    body = """int x = get_global_id(0), y = get_global_id(1);
              printf("%d,%d", x, y);
              barrier(CLK_LOCAL_MEM_FENCE);
              for (int n = 0; n < x % 3; ++n) printf("+");
              printf(";");"""
    want = "".join(f"{x},{y}{'+' * (x % 3)};" for y in range(2, 8) for x in range(5, 45))
    assert printed(body, (40, 6), (10, 2), offset=(5, 2)) == want


def test_formats_through_helpers_choices_and_tables(printed):
    before = """void say(constant char* format, int x) { printf(format, x); }
                constant char* constant table[] = {"<%d>", "[%x]"};"""
    body = """int i = get_global_id(0);
              say("%d:", i); say(i == one ? "yes" : "no%d", i); say(table[i % 2], 10 + i);"""
    assert printed(body, (3,), before=before) == "0:no0<10>1:yes[b]2:no2<12>"


def test_strings_from_any_memory(printed):
    body = """int i = get_global_id(0);
              char own[] = "p?"; own[1] = '0' + i;
              if (i == 0) { *out = 'g'; printf("%s ", (global char*)out); }
              printf("%s %s,", own, i ? "a longer string than eight" : "");"""
    assert printed(body, (2,)) == "g p0 ,p1 a longer string than eight,"


def test_a_million_lines_arrive_whole(printed):
    lines = printed(r'printf("line %d of %s\n", (int)get_global_id(0), "many");', (1_000_000,))
    assert lines == "".join(f"line {i} of many\n" for i in range(1_000_000))


def test_format_that_a_variable_points_to(device, capfd):
    source = """constant char format[] = "%d;"; constant char* global current = format;
        constant char* constant both[] = {format, "(%d)"};
        kernel void k(int one) { printf(format, current[2]); printf(both[one], 1);
                                 printf(both[one - 1], 2); }"""
    device.run(device.kernel(source, "-cl-std=CL2.0"), (1,), None, np.int32(1))
    assert capfd.readouterr().out == "59;(1)2;"


def test_table_of_structs_with_formats(device, capfd):
    source = """constant struct { constant char *name, *format; } rows[] = {
            {"a", "%s=%d"}, {"b", "%s:%x"}};
        kernel void k(int one) { printf(rows[one].format, rows[one].name, 255); }"""
    device.run(device.kernel(source, "-Werror"), (1,), None, np.int32(1))
    assert capfd.readouterr().out == "b:ff"
