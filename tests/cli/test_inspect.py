import json

import pytest

SOURCE = r"""
typedef struct { char tag; float3 v; } Item;
kernel void plain(global int* out) { *out = SEVEN; }
kernel void busy(char c, Item item, global const float4* in, local int* tile) {
    printf("\"caf\xe9\" %v4hlf %lu\n", *in, tenon_dim_x(in));
}
"""


@pytest.fixture
def inspect(tenon, tmp_path):
    (tmp_path / "k.cl").write_text(SOURCE)
    return lambda *args, **options: tenon("inspect", "k.cl", *args, **options)


def test_json_of_source(inspect):
    plain, busy = json.loads(inspect("--json", "-DSEVEN=7").stdout)["kernels"]
    assert plain["bindings"] == [{"slot": 0, "resource": "argument", "name": "out", "offset": 0}]
    assert [(a["name"], a["kind"], a["offset"], a["size"]) for a in busy["arguments"]] == [
        ("c", "value", 0, 1),
        ("item", "value", 16, 32),
        ("in", "buffer", 48, 8),
        ("tile", "local", 56, 8),
    ]
    resources = [binding["resource"] for binding in busy["bindings"]]
    assert resources == ["argument", "printf_data", "printf_index", "metadata"]
    assert busy["argument_block"]["size"] == 88
    assert (busy["allocations"][0]["name"], busy["allocations"][0]["element_size"]) == ("in", 16)
    assert busy["printf_formats"] == [
        {"id": 0, "format": '"caf\ufffd" %v4hlf %lu\n', "arguments": ["float4", "long"]}
    ]


def test_text_of_source(inspect):
    text = " ".join(inspect("-DSEVEN=7").stdout.split())
    assert "2 in global const float4* buffer 48 8" in text
    assert "1 printf_data 64" in text
    assert r'%v4hlf %lu\n" float4, long' in text


def test_a_build_error_shows_its_line(inspect):
    assert "k.cl:3:" in inspect(status=1).stderr


def test_a_program_binary_shows_what_its_source_does(inspect, tenon, tmp_path, device):
    (binary,) = device.program(SOURCE, "-DSEVEN=7").binaries
    (tmp_path / "k.bin").write_bytes(binary)
    result = json.loads(tenon("inspect", "k.bin", "--json").stdout)
    source = json.loads(inspect("--json", "-DSEVEN=7").stdout)
    assert result["kernels"] == source["kernels"]
    assert [image["kernel"] for image in result["images"]] == ["plain", "busy"]
    assert "native images" in tenon("inspect", "k.bin").stdout

    (tmp_path / "k.bin").write_bytes(binary[:-1])
    assert "k.bin: " in tenon("inspect", "k.bin", status=1).stderr


@pytest.mark.parametrize(("contents", "message"), [(b"", "is empty"), (b"\x7fELF\0", "is not")])
def test_other_files_are_refused(tenon, tmp_path, contents, message):
    (tmp_path / "file").write_bytes(contents)
    assert f"file {message}" in tenon("inspect", "file", status=1).stderr
