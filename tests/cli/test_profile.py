"""`tenon profile` and TENON_TRACE."""

import collections
import itertools
import json
import os
import re
import resource
import subprocess
import sys

import pytest

PRELUDE = r"""
import os, signal, numpy as np, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = "kernel void double_it(global int *a) { a[get_global_id(0)] *= 2; }"
kernel = cl.Program(context, source).build([b'-DNOTE="\\"a\\\\b\\""'.decode()]).double_it
host = np.arange(1000, dtype=np.int32)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, host.nbytes)
def work(times, queue=queue):
    cl.enqueue_copy(queue, buffer, host)
    events = [kernel(queue, (1000,), None, buffer) for _ in range(times)]
    cl.enqueue_copy(queue, host, buffer)
    return events
"""


def python(script):
    return [sys.executable, "-c", PRELUDE + script]


def slices(path, category):
    return [event for event in json.loads(path.read_bytes()) if event.get("cat") == category]


def traced(path, script, status=0, **options):
    environment = os.environ | {"TENON_TRACE": str(path)}
    result = subprocess.run(
        python(script), env=environment, capture_output=True, text=True, timeout=300, **options
    )
    assert result.returncode == status, result.stderr
    return result


def test_summary_and_trace(tenon, tmp_path, device):
    script = """
event = work(3)[0]
try:
    event.profile.start
except cl.Error:
    print("not profiled", host[1])
raise SystemExit(7)
"""
    result = tenon("profile", "--", *python(script), status=7, env={"TENON_CACHE": "0"})
    assert result.stdout == "not profiled 8\n"
    for row in [
        rf"double_it +3 .* 100% .* {re.escape(device.device.name)}",
        r"write buffer +1 .* 4\.0 kB .*",
        r"read buffer +1 .* 4\.0 kB .*",
        r"double_it +1 .* 0  build",
        r"double_it +\d .* 0  generate",
        r"clGetEventProfilingInfo +1 .* 1 failed",
    ]:
        assert re.search(f"^{row}$", result.stderr, re.MULTILINE), row

    trace = tmp_path / "tenon-trace.json"
    assert tenon("profile", "--from", trace).stdout in result.stderr
    calls = {event.get("bind_id"): event for event in slices(trace, "api")}
    launches = slices(trace, "kernel")
    assert [launch["args"]["items"] for launch in launches] == [1000] * 3
    for launch in launches:
        assert calls[launch["bind_id"]]["name"] == "clEnqueueNDRangeKernel"
        assert calls[launch["bind_id"]]["ts"] <= launch["ts"]
    assert r'-DNOTE="\"a\\b\""' in slices(trace, "build")[0]["args"]["options"]


def test_a_long_trace_survives_a_kill_and_replaces_an_old_one(tmp_path):
    trace = tmp_path / "my trace.json"
    trace.write_text("an earlier run " * 100_000)
    traced(trace, "work(2000); os.kill(os.getpid(), signal.SIGKILL)", status=-9)
    assert len(slices(trace, "kernel")) == 2000


@pytest.mark.cpu
def test_processes_share_a_trace_and_slices_of_a_track_never_overlap(tmp_path):
    script = """
child = os.fork()
mode = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
loose = cl.CommandQueue(context, properties=mode)
gate = cl.UserEvent(context)
for size in range(100):
    cl.enqueue_fill_buffer(loose, cl.Buffer(context, 1, 1 << 18), np.int32(0), 0, 1 << 18, [gate])
gate.set_status(0)
loose.finish()
work(500)
os.waitpid(child, 0) if child else os._exit(0)
"""
    trace = tmp_path / "trace.json"
    traced(trace, script)
    launches = collections.Counter(event["pid"] for event in slices(trace, "kernel"))
    assert list(launches.values()) == [500, 500]

    events = json.loads(trace.read_bytes())
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = collections.defaultdict(list)
    for event in slices(trace, "kernel") + slices(trace, "transfer"):
        tracks[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    assert {re.search(r": queue (\d)", names[track])[1] for track in tracks} == {"1", "2"}
    for spans in tracks.values():
        assert all(a[1] <= b[0] + 0.002 for a, b in itertools.pairwise(sorted(spans)))


def test_programs_in_a_row_and_odd_names(tenon, tmp_path, build_folder):
    (tmp_path / "k.cl").write_text("kernel void größe() {}")
    (tmp_path / 'a"b\\\n').symlink_to(build_folder / "tenon")
    script = r'for i in 1 2; do ./a* run k.cl -g 1 "$(printf -- "-DX=\351")"; done'
    summary = tenon("profile", "-o", "out.json", "--", "sh", "-c", script).stderr
    assert re.search(r"^größe +2 .* 1  build$", summary, re.MULTILINE)
    assert "in 2 processes" in summary
    events = json.loads((tmp_path / "out.json").read_bytes())
    assert [e["args"]["name"] for e in events if e["name"] == "process_name"] == ['a"b\\\n'] * 2
    assert "X=\ufffd" in slices(tmp_path / "out.json", "build")[0]["args"]["options"]


@pytest.mark.cpu  # Lavapipe itself crashes under a limit on file sizes.
def test_trouble_with_the_trace_does_not_stop_the_program(tmp_path):
    result = traced(tmp_path / "absent/trace.json", "work(1); print(host[1])")
    assert result.stdout == "2\n"
    assert result.stderr.count("cannot write the trace") == 1

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    result = traced(tmp_path / "trace.json", "work(2000)", preexec_fn=limit_files)
    assert "File too large" in result.stderr
    assert 0 < len(slices(tmp_path / "trace.json", "api")) < 2000


def test_a_trace_that_is_in_use_is_not_emptied(tenon, build_folder):
    inner = [build_folder / "tenon", "profile", "--", "true"]
    assert tenon("profile", "--", *inner).stderr.count("is in use") == 1


def test_refusals(tenon, tmp_path):
    assert "No OpenCL call" in tenon("profile", "--", "true").stderr
    assert "PROGRAM or --from" in tenon("profile", status=2).stderr
    result = tenon("profile", "-o", "absent/t.json", "--", "echo", "ran", status=1)
    assert (result.stdout, "cannot write absent/t.json" in result.stderr) == ("", True)
    for text in ["", "[1, 2]", '{"a": {}}', "[" * 100_000]:
        (tmp_path / "other.json").write_text(text)
        assert "not a trace" in tenon("profile", "--from", "other.json", status=1).stderr


def test_half_an_event_is_skipped(tenon, tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k() {}")
    tenon("run", "k.cl", "-g", 1, env={"TENON_TRACE": "t.json"})
    first, rest = (tmp_path / "t.json").read_text().split("\n", 1)
    (tmp_path / "t.json").write_text(f'{first}\n{{"ph":"X","cat   ,\n{rest}')
    result = tenon("profile", "--from", "t.json")
    assert "left out 1 damaged line" in result.stderr
    assert re.search(r"^k +1 .* build$", result.stdout, re.MULTILINE)
