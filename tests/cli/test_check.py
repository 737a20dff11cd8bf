import sys

import pytest

# It ignores the failed event and ends well, as many programs would.
HOST = """
import sys, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
kernel = cl.Program(context, sys.argv[1]).build().k
kernel(queue, (8,), (8,), cl.Buffer(context, cl.mem_flags.READ_WRITE, 32))
queue.finish()
print("done")
"""
RACE = """kernel void k(global int *out) {
    local int ring[8];
    ring[get_local_id(0)] = get_global_id(0);
    out[get_global_id(0)] = ring[7 - get_local_id(0)];
}"""


def check(tenon, source, *options, status):
    # `tenon check` must choose Tenon by itself.
    words = ["check", *options, "--", sys.executable, "-c", HOST, source]
    return tenon(*words, status=status, env={"OCL_ICD_VENDORS": "/nonexistent"})


def test_fault_sets_the_status(tenon):
    result = check(tenon, "kernel void k(global int *a) { a[get_global_id(0) + 1] = 1; }", status=3)
    assert result.stdout == "done\n"
    assert "out-of-bounds write" in result.stderr
    assert "1 fault found" in result.stderr


def test_races_are_found_on_request(tenon):
    assert check(tenon, RACE, status=0).stderr == ""
    assert "race" in check(tenon, RACE, "--races", status=3).stderr


@pytest.mark.parametrize(("script", "status"), [("exit 7", 7), ("kill -TERM $$", 143)])
def test_status_is_otherwise_the_programs(tenon, script, status):
    tenon("check", "--", "sh", "-c", script, status=status)


def test_arguments_pass_through_unchanged(tenon):
    words = ["--races", "[a,b]", "", "--", "two words", "-h"]
    assert tenon("check", "--", "printf", "%s|", *words).stdout == "|".join(words) + "|"


def test_any_loader_finds_only_tenon(tenon, build_folder):
    script = 'cat "$OCL_ICD_VENDORS"*.icd; echo "${OCL_ICD_FILENAMES-unset}"'
    printed = tenon("check", "--", "sh", "-c", script, env={"OCL_ICD_FILENAMES": "other.so"}).stdout
    assert printed == f"{build_folder.resolve()}/libtenon.so\nunset\n"


def test_missing_program(tenon):
    assert "cannot run absent" in tenon("check", "--", "absent", status=1).stderr
