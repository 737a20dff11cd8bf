"""The disk cache: what hits, what must miss, and what may go wrong with the disk."""

import stat

import pytest

SOURCE = "kernel void k(global int *x) { x[get_global_id(0)] = VALUE; }"
SEVEN = {"source": SOURCE, "options": "-DVALUE=7"}


def test_a_hit_does_not_start_the_compiler(host, cache):
    assert host(**SEVEN).compiled
    again = host(**SEVEN)
    assert (again.compiled, again.data[63]) == (False, 7)
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [cache, *cache.iterdir()])


@pytest.mark.parametrize(
    "change",
    [
        {"options": "-DVALUE=3+4"},
        pytest.param({"TENON_WIDTH": 1}, marks=pytest.mark.cpu),
        pytest.param({"TENON_CPU": "x86-64-v2"}, marks=pytest.mark.cpu),
        {"TENON_CHECK": 1},
        {"TENON_CACHE": 0},
    ],
)
def test_whatever_changes_code_misses(host, change):
    host(**SEVEN)
    changed = host(**SEVEN | change)
    assert (changed.compiled, changed.data[63]) == (True, 7)


def test_included_files_are_watched(host, tmp_path):
    job = {"source": '#include "value.h"\n' + SOURCE, "options": "-I first -I second"}
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
    for folder, value in (("second", 1), ("second", 2), ("first", 3)):
        (tmp_path / folder / "value.h").write_text(f"#define VALUE {value}")
        assert host(**job).data[0] == value
        assert not host(**job).compiled


def test_a_header_that_becomes_a_folder_no_longer_hides_another(host, tmp_path):
    job = {"source": '#include "value.h"\n' + SOURCE, "options": "-I first -I second"}
    for value, folder in enumerate(("first", "second"), 1):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "value.h").write_text(f"#define VALUE {value}")
    assert host(**job).data[0] == 1
    (tmp_path / "first/value.h").unlink()
    (tmp_path / "first/value.h").mkdir()
    assert host(**job).data[0] == 2
    (tmp_path / "first/value.h").rmdir()
    (tmp_path / "first/value.h").write_text("#define VALUE 3")
    assert host(**job).data[0] == 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:-40]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"k", b"j", 1)),
        lambda path: path.chmod(0o666),
    ],
    ids=["empty", "cut", "altered", "writable by others"],
)
def test_a_damaged_entry_is_rebuilt(host, cache, damage):
    host(**SEVEN)
    for entry in cache.iterdir():
        damage(entry)
    rebuilt = host(**SEVEN)
    assert (rebuilt.compiled, rebuilt.data[63]) == (True, 7)
    assert not host(**SEVEN).compiled


def test_a_folder_that_cannot_be_written_only_costs_speed(host, tmp_path):
    (tmp_path / "file").touch()
    assert host(**SEVEN, TENON_CACHE_DIR=tmp_path / "file" / "cache").data[63] == 7


def test_the_oldest_entries_go_and_other_files_stay(host, cache):
    cache.mkdir(parents=True)
    (cache / "notes.txt").write_bytes(bytes(100_000))
    (cache / f"{0:032x}.tenon.killed").write_bytes(bytes(60_000))
    for value in range(8):
        job = {"source": SOURCE, "options": f"-DVALUE={value}", "TENON_CACHE_SIZE": "64K"}
        host(**job)
    assert sum(path.stat().st_size for path in cache.glob("*.tenon*")) <= 64 << 10
    assert (cache / "notes.txt").exists()
    assert not host(**job).compiled
