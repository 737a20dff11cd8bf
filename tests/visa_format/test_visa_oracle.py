"""Our assembler against Intel's finaliser."""

import re
import struct
from pathlib import Path

import pytest

import visa_oracle

PROGRAMS = Path(__file__).parent / "programs"
SAMPLES = Path(__file__).parents[3] / "shared/visa"
NAMES = ["atomics", "collatz", "fmath", "intops", "privmem", "reduce", "saxpy"]

# GenX_IR finalises these rightly, but disassembles them as the second of each pair.
MISPRINTED = [("svm_block_ld.unaligned", "svm_block_ld"), (".divS", ""), ("vme_idm", "vme_sic")]
MISPRINTED_IN_3_6 = [(".pixel_null_mask", ""), (".cps", "")]


@pytest.fixture
def assemble(tenon, tmp_path):
    def run(text, *options):
        (tmp_path / "k.visaasm").write_text(text)
        tenon("compile", "k.visaasm", "-o", "k.isa", *options)
        return tmp_path / "k.isa"

    return run


def without(pairs, text):
    for ours, theirs in pairs:
        assert ours in text
        text = text.replace(ours, theirs)
    return text


@pytest.mark.parametrize(
    "sample",
    [f"skl-a64/{name}" for name in [*NAMES, "wide"]] + [f"tgllp-bti/{name}" for name in NAMES],
)
def test_samples_of_intels_compiler_give_its_gen_code(assemble, sample):
    stem = SAMPLES / sample
    if not stem.with_suffix(".visaasm").exists():
        pytest.skip("Intel's samples are not part of the repository, and ../shared/visa is missing")
    text = stem.with_suffix(".visaasm").read_text()
    binary = assemble(text)
    visa_oracle.assert_same_text(text, visa_oracle.disassemble(binary))
    kernels = visa_oracle.check(binary, sample.split("-")[0])
    assert kernels[stem.name].code == stem.with_suffix(".dat").read_bytes()

    for original in (binary.read_bytes(), stem.with_suffix(".isa").read_bytes()):
        binary.write_bytes(original)
        assert assemble(visa_oracle.disassemble(binary)).read_bytes() == original


@pytest.mark.parametrize("version", ["4.1", "3.6"])
@pytest.mark.parametrize("name", ["skl", "tgllp", "xehp", "functions"])
def test_every_opcode_comes_back_as_the_same_text(assemble, name, version):
    text = (PROGRAMS / f"{name}.visaasm").read_text()
    if name == "skl":
        text = without(MISPRINTED + (MISPRINTED_IN_3_6 if version == "3.6" else []), text)
    binary = assemble(text, "--visa-version", version)
    original = binary.read_bytes()
    assert f"{original[4]}.{original[5]}" == version
    kernels = visa_oracle.check(binary, "skl" if name == "functions" else name)
    assert list(kernels) == re.findall(r'^\.kernel "(\w+)"', text, re.MULTILINE)
    assert assemble(visa_oracle.disassemble(binary)).read_bytes() == original


def test_what_it_misprints_still_reaches_the_gen_code(assemble):
    def code(text, version="4.1"):
        verdict = visa_oracle.finalise(
            assemble(text, "--visa-version", version), options=["-debug"]
        )
        assert verdict.status == 0
        return verdict.kernels["every_opcode"].code

    text = (PROGRAMS / "skl.visaasm").read_text()
    whole = code(text)
    assert code(text, "3.6") == whole
    for pair in MISPRINTED + MISPRINTED_IN_3_6:
        if pair[0] != ".divS":  # It leaves no trace in Skylake's code.
            assert code(without([pair], text)) != whole, pair


def test_the_comparison_sees_a_difference(assemble):
    text = visa_oracle.disassemble(assemble((PROGRAMS / "skl.visaasm").read_text()))
    for change in [
        ("0x4c0", "0x4c1"),
        ("0xffff:uw", "0x7fff:uw"),
        ("(!other)", "(!p)"),
        ("(first, second", "(second, first"),
        ("16) joined", "16) again"),
        ("SLMSize=4", "SLMSize=8"),
        ("alias=<w, 32>", "alias=<w, 64>"),
    ]:
        with pytest.raises(AssertionError, match="GenX_IR has"):
            visa_oracle.assert_same_text(text, without([change], text))


KERNEL = """
.kernel "k"
.decl addresses v_type=G type=uq num_elts=16 align=GRF
.decl values v_type=G type=ud num_elts=32 align=GRF
.input addresses offset=32 size=128
.input values offset=160 size=128
.kernel_attr SimdSize=16
.function "main"
    add (M1, 16) values(0,0)<1> values(0,0)<1;1,0> 1:ud
    svm_gather.4.1 (M1, 16) addresses.0 values.64
    svm_scatter.4.1 (M1, 16) addresses.0 values.0
    ret (M1, 1)
"""


def added(binary, offset, amount):
    (value,) = struct.unpack_from("<I", binary, offset)
    return binary[:offset] + struct.pack("<I", value + amount) + binary[offset + 4 :]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda binary: b"JUNK" + binary[4:], "not a vISA binary"),
        (lambda binary: binary[:4] + b"\x09\x09" + binary[6:], "version 9.9"),
        (lambda binary: added(binary, 15, -1), "the header accounts for"),
        (lambda binary: added(binary, 19, 1), "the inputs are said to be at"),
        (lambda binary: binary + b"\0", "the header accounts for"),
        (("ret (M1, 1)", ""), "does not end with ret"),
        ((".input addresses offset=32 size=128", ""), "addresses is used, but it is no input"),
        ((".input values offset=160 size=128", ""), "values is used, but it is no input"),
        (("add (M1, 16)", "add (M5, 16)"), "not all within SimdSize=16"),
        (("addresses.0 values.64", "values.0 values.64"), "must be 64-bit integers"),
    ],
)
def test_we_refuse_what_it_takes_in_silence(assemble, tenon, tmp_path, change, message):
    if callable(change):
        (tmp_path / "k.isa").write_bytes(change(assemble(KERNEL).read_bytes()))
    else:
        assemble(without([change], KERNEL), "--no-verify")
    assert message in tenon("compile", "k.isa", "-o", "copy.isa", status=1).stderr
    assert not (tmp_path / "copy.isa").exists()
    assert visa_oracle.finalise(tmp_path / "k.isa").is_clean
