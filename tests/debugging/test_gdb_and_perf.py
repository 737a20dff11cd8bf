"""gdb and perf, on a host program that reaches the driver through the loader."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.cpu

HOST = """
import os, sys, numpy as np, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, open("my kernel.cl").read()).build([sys.argv[1]], cache_dir=False)
if "binary" in sys.argv:
    program = cl.Program(context, context.devices, program.binaries).build()
data = np.arange(16, dtype=np.int32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
cl.Kernel(program, "rotate_all")(queue, (16,), (8,), buffer, np.int32([3, 4]), np.float32(2.5))
cl.enqueue_copy(queue, data, buffer)
print("result", *data, "pid", os.getpid())
"""

KERNEL = """\
typedef struct { int rounds, step; } Plan;
constant int bias[2] = {100, 200};
global int launches = 41, product = -1;
int scaled(int value, float by) {
    static global int calls = 7; int product = value * by + calls - 7;
    return product + bias[value & 1];
}
kernel void rotate_all(global int *data, Plan plan, float factor) {
    local int tile[8];
    int history[4] = {0};
    int me = get_local_id(0);
    int mine = data[get_global_id(0)];
    int2 pair = (int2)(me, mine); int zero = launches - 42 - product;
    for (int round = 0; round < plan.rounds; ++round) {
        tile[me] = mine;
        barrier(CLK_LOCAL_MEM_FENCE);
        history[round] = mine = tile[(me + 1) % 8];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    data[get_global_id(0)] = scaled(mine, factor) + (history[me & 1] + pair.x) * zero;
}
"""
OPTIONS = '-cl-std=CL3.0 -g -s "my kernel.cl"'
MOVED = [i // 8 * 8 + (i + 3) % 8 for i in range(16)]
RESULT = "result " + " ".join(str(int(i * 2.5) + (100, 200)[i & 1]) for i in MOVED)


@pytest.fixture
def run_host(tmp_path):
    (tmp_path / "host.py").write_text(HOST)
    (tmp_path / "my kernel.cl").write_text(KERNEL)

    def run(*arguments, under=(), **settings):
        if under and not shutil.which(under[0]):
            pytest.skip(f"{under[0]} is not installed")
        result = subprocess.run(
            [*under, sys.executable, "host.py", *arguments],
            cwd=tmp_path,
            env=os.environ | {"TENON_THREADS": "1"} | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        return result.stdout

    return run


def gdb(*commands):
    steps = ["set breakpoint pending on", *commands, "delete", "continue"]
    return ["gdb", "-nx", "-batch", *(word for step in steps for word in ("-ex", step)), "--args"]


def printed(output):
    return re.findall(r"^\$\d+ = (.*)$", output, re.M)


@pytest.mark.parametrize("form", ["source", "binary"])
def test_gdb_shows_a_work_item_between_barriers(run_host, form):
    expected = {
        "factor": "2.5",
        "plan": "{rounds = 3, step = 4}",
        "data[9]": "9",
        "me": "2",
        "mine": "12",
        "round": "2",
        "pair": "{2, 10}",
        "history": "{11, 12, 0, 0}",
        "tile": "{10, 11, 12, 13, 14, 15, 8, 9}",
        "bias": "{100, 200}",
        "launches": "41",
        "__local_id": "{2, 0, 0}",
        "__group_id": "{1, 0, 0}",
    }
    stop = "break 'my kernel.cl':17 if __global_id[0] == 10 && round == 2"
    output = run_host(OPTIONS, form, under=gdb(stop, "run", *(f"print {e}" for e in expected)))
    assert printed(output) == list(expected.values()), output
    assert "history[round] = mine = tile" in output
    assert RESULT in output


def test_gdb_stops_in_every_round_and_steps_through_a_helper(run_host):
    commands = ["break 'my kernel.cl':15", "ignore 1 1000", "break scaled if __global_id[0] == 15"]
    commands += [
        "run",
        "info breakpoints 1",
        "backtrace",
        "next",
        "print product",
        "print calls",
        "up",
        "print me",
    ]
    output = run_host(OPTIONS, under=gdb(*commands))
    assert "already hit 48 times" in output, output
    assert re.search(r"#0 +scaled \(value=10, by=2.5\) at my kernel.cl:5\n", output), output
    assert re.search(r"#1 +rotate_all \(data=0x.*factor=2.5\) at my kernel.cl:20\n", output), output
    assert printed(output) == ["25", "7", "7"], output
    assert RESULT in output


def test_gdb_shows_the_fields_that_a_kernel_only_copies(tmp_path, build_folder):
    (tmp_path / "k.cl").write_text("""\
        typedef struct { float3 at; float mass; int tags[3]; char kind; } Body;
        kernel void k(global Body *all, Body given) {
            Body mine = all[0], other = given;
            mine.at += other.mass;
            all[0] = mine;
            mine = all[1];
            mine.at *= 2;
            all[1] = mine; all[2] = other;
        }""")
    show = ["print mine.at.z", "print mine.mass", "print mine.tags", "print other.tags"]
    under = gdb("break k.cl:5", "break k.cl:8", "run", *show, "continue", *show)
    words = ["k.cl", "--options=-g", "-g", "1", "given=0,0,0,10,20,30,40,0"]
    words.append(f"all=[{','.join(map(str, range(24)))}]")
    command = [*under, build_folder / "tenon", "run", *words]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    given = "{20, 30, 40}"
    assert printed(output) == ["12", "3", "{4, 5, 6}", given, "20", "11", "{12, 13, 14}", given]


def test_a_short_name_is_padded_or_perf_would_skip_it(tmp_path, build_folder):
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    command = [build_folder / "tenon", "run", tmp_path / "k.cl", "-g", "1"]
    with subprocess.Popen(command, env=os.environ | {"TENON_PERF": "1"}) as process:
        map_file = Path(f"/tmp/perf-{process.pid}.map")
    lines = map_file.read_text()
    map_file.unlink()
    assert " k  \n" in lines


@pytest.mark.parametrize(
    ("settings", "is_wanted"),
    [
        ({}, False),
        ({"TENON_PERF": "1"}, True),
        ({"PERF_BUILDID_DIR": "/set/by/perf"}, True),
        ({"PERF_BUILDID_DIR": "/set/by/perf", "TENON_PERF": "0"}, False),
    ],
)
def test_perfs_map_is_written_only_when_wanted(run_host, settings, is_wanted):
    output = run_host("-cl-std=CL3.0", **settings)
    assert RESULT in output
    map_file = Path(f"/tmp/perf-{output.split()[-1]}.map")
    lines = map_file.read_text() if map_file.exists() else ""
    map_file.unlink(missing_ok=True)
    assert bool(re.search(r"^[0-9a-f]{12} [0-9a-f]+ rotate_all$", lines, re.M)) == is_wanted


def test_sub_groups_still_run_in_step(device):
    source = """kernel void k(global int *x) {
        int mine = x[get_global_id(0)];
        x[get_global_id(0)] = work_group_reduce_add(mine) + sub_group_shuffle_xor(mine, 1);
    }"""
    data = np.arange(40, dtype=np.int32)
    device.run(device.kernel(source, "-cl-std=CL3.0 -g"), (40,), (20,), data)
    assert list(data) == [(190, 590)[i // 20] + (i ^ 1) for i in range(40)]
