"""The driver's side of printf and of checked mode."""

import re

CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST = -14
PRINTS = 'kernel void k(global int *x) { printf("item %d\\n", (int)get_global_id(0)); }'


def test_a_million_lines_arrive_in_order(host):
    result = host(source=PRINTS, launches=[[1_000_000, None]], TENON_THREADS=4)
    assert result.printed == [f"item {i}" for i in range(1_000_000)]


def test_lost_calls_are_counted(host):
    result = host(source=PRINTS, launches=[[1000, None]], TENON_PRINTF_SIZE="1K", TENON_LOG=0)
    (lost,) = re.findall(r"kernel 'k' lost (\d+) printf calls", result.told)
    assert result.printed
    assert len(result.printed) + int(lost) == 1000


def test_a_fault_fails_its_event_and_is_reported_once(host, tmp_path):
    result = host(
        source="kernel void k(global int *x, int shift) {\n  x[get_global_id(0) + shift] += 1;\n}",
        launches=[[64, None, 1], [64, None, 1], [64, None, 0]],
        TENON_CHECK=1,
        TENON_CHECK_REPORT="faults.txt",
        TENON_LOG=0,
    )
    assert result.waits == [CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST] * 2 + [0]
    assert result.data == [1] + [3] * 63
    assert result.told.count("write of 4 bytes at offset 256 of global argument 'x'") == 1
    for part in ("kernel 'k'", "program.cl:2:", "shift] += 1;", "work-item (63, 0, 0)"):
        assert part in result.told
    assert "out-of-bounds write" in (tmp_path / "faults.txt").read_text()


def test_a_wrong_setting_is_pointed_out(host):
    result = host(source=PRINTS, launches=[], TENON_THREADS="many", TENON_LOG=0)
    assert result.status == 0
    assert "ignoring TENON_THREADS=many" in result.told
