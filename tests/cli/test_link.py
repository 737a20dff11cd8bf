"""`tenon link` and `tenon inspect` on Edge TPU models; tests/edgetpu covers the library."""

import hashlib
import json
import os
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
BATCHED = TESTS / "fuzz/seeds/edgetpu/batched.tflite"
PACKAGE = TESTS / "fuzz/seeds/edgetpu/tiled.package"
REAL_MODELS = Path(os.environ.get("EDGETPU_MODELS", TESTS.parent.parent / "shared/edgetpu"))
COMPLETE = [
    "--parameters=0x12345678",
    "--input=state=67305985,0x0807060500000000",
    "--output=state=1,0x0d0c0b0a",
    "--output=sliced=0,0",
]


def test_links_a_bare_package(tenon, tmp_path):
    tenon("link", PACKAGE, *COMPLETE, "-o", "new/folder")
    chunks = [path.read_bytes().hex() for path in sorted((tmp_path / "new/folder").iterdir())]
    assert chunks == ["010203048f674523f1ffffff05060708", "00000000", "0a0b0c0daaaaaaaa"]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (COMPLETE[1:], "no address is bound to the parameters"),
        (COMPLETE[:-1], "no address is bound to output 'sliced'"),
        (["--input=state=1"], "the batch size is 2, but it was given 1"),
        (["--input=stat:0=1,2"], "no input named 'stat:0'; it has 'state'"),
        (["--input=state=1,2", "--input=state=3,4"], "given twice"),
        (["--input=state"], "NAME=ADDRESS"),
        (["--input=state=1,-2"], "'-2' is not a 64-bit address"),
        (["--scratch=0x10000000000000000"], "is not a 64-bit address"),
        (["--op=1"], "no Edge TPU operator 1"),
        (["--type=execution_only"], "it has stand_alone"),
    ],
)
def test_mistakes_are_named_and_write_nothing(tenon, tmp_path, args, message):
    assert message in tenon("link", PACKAGE, *args, "-o", "out", status=1).stderr
    assert not (tmp_path / "out").exists()


def test_a_cut_model_is_refused(tenon, tmp_path):
    (tmp_path / "cut").write_bytes(BATCHED.read_bytes()[:5000])
    assert "cut short" in tenon("inspect", "cut", status=1).stderr
    assert "cut short" in tenon("link", "cut", "-o", "out", status=1).stderr


def test_inspect_shows_fields_and_hints(tenon):
    (operator,) = json.loads(tenon("inspect", PACKAGE, "--json").stdout)["operators"]
    (executable,) = operator["executables"]
    assert executable["outputs"][0]["yxz"] == [2, 3, 2]
    field = {"memory": "input", "name": "state", "batch": 1, "half": "high", "bit_offset": 96}
    assert executable["chunks"][0]["fields"][0] == field
    kinds = [hint["kind"] for hint in executable["hints"]]
    assert kinds == ["chunk", "transfer", "fence", "interrupt"]

    text = " ".join(tenon("inspect", PACKAGE).stdout.split())
    assert "96 high input state[1]" in text
    assert "to_host transfer 8 bytes at offset 16 of output state[1]" in text
    assert "operator 1 " in tenon("inspect", BATCHED).stdout


def reference_options(executable, address_set):
    def address(kind, index=0, batch=0):
        number = 1 + 65536 * address_set + 4096 * kind + 16 * index + batch
        return hex(0x9E3779B97F4A7C15 * number % 2**64)

    for kind, option, size in (
        (2, "parameters", "parameter_bytes"),
        (3, "scratch", "scratch_bytes"),
    ):
        if address_set == 1 or executable[size]:
            yield f"--{option}={address(kind)}"
    for kind, option in enumerate(("output", "input")):
        for index, layer in enumerate(executable[option + "s"]):
            batch = [address(kind, index, b) for b in range(executable["batch_size"])]
            yield f"--{option}={layer['name']}={','.join(batch)}"


@pytest.mark.skipif(not REAL_MODELS.is_dir(), reason=f"the real models are not in {REAL_MODELS}")
@pytest.mark.parametrize(("address_set", "digest"), [(0, "sha256_a"), (1, "sha256_b")])
def test_real_models_link_as_in_libedgetpu(tenon, tmp_path, address_set, digest):
    for name, model in json.loads((REAL_MODELS / "expected.json").read_text())["models"].items():
        for number, operator in enumerate(model["custom_ops"]):
            for executable in operator["executables"]:
                choice = [f"--op={number}", f"--type={executable['type']}"]
                options = reference_options(executable, address_set)
                tenon("link", REAL_MODELS / name, *choice, *options, "-o", "out")
                for index, chunk in enumerate(executable["chunks"]):
                    linked = (tmp_path / f"out/chunk{index}.bin").read_bytes()
                    assert hashlib.sha256(linked).hexdigest() == chunk[digest], name


def test_a_reused_folder_keeps_no_old_chunk(tenon, tmp_path):
    for name in ["chunk3.bin", "chunk4.bin", "notes.txt"]:
        (tmp_path / name).write_text("earlier")
    tenon("link", PACKAGE, *COMPLETE, "-o", ".")
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["chunk0.bin", "chunk1.bin", "chunk2.bin", "notes.txt"]
