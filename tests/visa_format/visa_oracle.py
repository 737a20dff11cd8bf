"""Runs Intel's finaliser, GenX_IR, on a binary of ours, and compares its disassembly with ours.

    kernels = visa_oracle.check(tmp_path / "k.isa", "skl")
    kernels["saxpy"].instruction_count

A test in another folder puts this one on sys.path first. Without GenX_IR the test is skipped.
"""

import os
import re
import resource
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

TENON = (
    Path(os.environ.get("TENON_BUILD", Path(__file__).parents[2] / "build")).absolute() / "tenon"
)
NARROW_BITS = {"b": 8, "ub": 8, "w": 16, "uw": 16, "hf": 16, "bf": 16}


@dataclass
class Finalised:
    code: bytes
    assembly: str

    @property
    def instruction_count(self):
        lines = (line.split("//")[0].strip() for line in self.assembly.splitlines())
        return sum(1 for line in lines if line and not line.startswith(".") and line[-1] != ":")


@dataclass
class Verdict:
    status: int  # Negative for a signal.
    messages: str
    text: str  # Its disassembly of every kernel and function.
    kernels: dict[str, Finalised]

    @property
    def is_clean(self):
        return self.status == 0 and not self.messages


def require(program, package):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed; Debian has it in {package}")


def zebin_options(arch):
    """The options with which `tenon compile -o K.zebin` finalises."""
    return ["-nodpsendreorder", *(["-noMaskWA", "-noScalarJmp"] if arch == "tgllp" else [])]


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def finalise(binary, arch="skl", options=(), timeout=300):
    """What GenX_IR makes of a `.isa` file, given as a path or as bytes."""
    require("GenX_IR", "libigc-tools")
    with tempfile.TemporaryDirectory(prefix="tenon-oracle-") as name:
        folder = Path(name)
        (folder / "in").mkdir()
        (folder / "in/k.isa").write_bytes(
            binary if isinstance(binary, bytes) else binary.read_bytes()
        )
        platform = {"xehp": "XeHP_SDV"}.get(arch, arch.upper())
        command = ["GenX_IR", "in/k.isa", "-platform", platform, "-binary", "-output"]
        run = subprocess.run(
            [*command, "-dumpcommonisa", *options],
            cwd=folder,
            env=os.environ | {"LD_PRELOAD": ""},  # A sanitizer would not fit in its memory.
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="latin-1",
            timeout=timeout,
            preexec_fn=limit_memory,
        )
        messages = [line for line in run.stdout.splitlines() if not line.startswith("GenX_IR ")]
        messages += [path.read_text("latin-1") for path in folder.glob("*.errors.txt")]
        verdict = Verdict(run.returncode, "\n".join(messages).strip(), "", {})
        for path in sorted(folder.glob("*.visaasm")):
            text = path.read_text("latin-1")
            verdict.text += text + "\n"
            kernel = re.search(r'^\.kernel "(.*)"', text, re.MULTILINE)
            if kernel and (code := path.with_suffix(".dat")).exists():
                assembly = path.with_suffix(".asm").read_text("latin-1")
                verdict.kernels[kernel[1]] = Finalised(code.read_bytes(), assembly)
        return verdict


def disassemble(path):
    """Our text for a `.isa` file. Our verifier must have nothing to say about it."""
    with tempfile.TemporaryDirectory(prefix="tenon-oracle-") as folder:
        text = Path(folder, "k.visaasm")
        run = subprocess.run([TENON, "compile", path, "-o", text], capture_output=True, text=True)
        assert (run.returncode, run.stderr) == (0, "")
        return text.read_text()


def plain_line(line):
    if '"' in line:
        return re.match(r'(?:"(?:\\.|[^"\\])*"|(?!//).)*', line)[0].strip()
    words = line.partition("//")[0].split()
    return ("" if words and words[0].startswith("vme_") else " ").join(words)


def renamed(text, names):
    return re.sub(r"[%\w$@?]+", lambda word: names.get(word[0], word[0]), text)


def normalise_routine(text):
    """Numbers the labels, addresses and predicates, which Intel's printer renames."""
    names = re.findall(r"\n(\S+):(?=\n)", text)
    labels = {name: f"L{index}" for index, name in enumerate(names)}
    text = re.sub(
        r"(\n(?:\(\S+\) )?(?:jmp|goto|call|switchjmp) \(.*?\)|\n\.function|\n(?=\S+:\n))(.*)",
        lambda line: line[1] + renamed(line[2], labels),
        text,
    )
    variables = {
        name: f"{kind}{number}"
        for kind, first in (("A", 0), ("P", 1))
        for number, name in enumerate(re.findall(rf"\.decl (\S+) v_type={kind} ", text), first)
        if name != f"{kind}{number}"
    }
    if variables:
        text = renamed(text, variables)
    text = re.sub(
        r"0x(\w+):(u?b|u?w|hf|bf)\b",
        lambda number: f"{int(number[1], 16) % 2 ** NARROW_BITS[number[2]]:#x}:{number[2]}",
        text,
    )
    text = re.sub(r" (0x\w+)(?= )", lambda number: f" {int(number[1], 16)}", text)

    attribute = r"\n\.kernel_attr (\w+)(.*)"
    attributes = {"Target": '="3d"'} | dict(re.findall(attribute, text))  # Intel's default.
    attributes.pop("OutputAsmPath", None)
    lines = re.sub(attribute, "", text).replace("fence_local.\n", "fence_local\n").splitlines()
    return [f".kernel_attr {name}{value}" for name, value in sorted(attributes.items())] + lines


def normalise(text):
    """Each routine's lines by its name, without what two printers may write differently."""
    routines, version = {}, ""
    for line in filter(None, map(plain_line, text.splitlines())):
        if line.startswith(".version"):
            version = line
        elif line.startswith((".kernel ", ".global_function ")):
            lines = routines[line] = [version]
        elif not line.startswith(".funcdecl"):
            lines.append(line)
    return {name: normalise_routine("\n".join(lines) + "\n") for name, lines in routines.items()}


def assert_same_text(theirs, ours):
    theirs, ours = normalise(theirs), normalise(ours)
    assert theirs.keys() == ours.keys()
    for name, lines in ours.items():
        for their_line, our_line in zip(theirs[name], lines, strict=False):
            assert their_line == our_line, f"{name}: GenX_IR has\n{their_line}\nfor\n{our_line}"
        assert len(theirs[name]) == len(lines), f"{name}: GenX_IR has another number of lines"


def check(path, arch="skl", options=()):
    """Asserts that GenX_IR takes a `.isa` file in silence, and reads in it what we do.

    Returns each kernel's Finalised, by name.
    """
    verdict = finalise(Path(path), arch, options)
    assert verdict.is_clean, f"GenX_IR exited with {verdict.status}:\n{verdict.messages}"
    assert_same_text(verdict.text, disassemble(path))
    return verdict.kernels
