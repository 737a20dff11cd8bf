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
BRANCHES = {"jmp", "goto", "call", "switchjmp"}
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


def tokens_of(line):
    tokens = re.findall(r'"(?:\\.|[^"\\])*"|//.*|[%\w$@?]+|\S', line)
    return [token for token in tokens if not token.startswith("//")]


def normalise_routine(lines):
    """Numbers the labels, addresses and predicates, which Intel's printer renames."""
    labels, variables, counts = {}, {}, {"A": 0, "P": 1}
    for words in lines:
        if words[-1] == ":":
            labels[words[0]] = f"L{len(labels)}"
        elif words[:2] == [".", "decl"] and words[5] in counts:
            variables[words[2]] = f"{words[5]}{counts[words[5]]}"
            counts[words[5]] += 1

    attributes, others = {"Target": '= "3d"'}, []  # Intel's reader adds that default.
    for words in lines:
        if words[:2] == [".", "kernel_attr"]:
            attributes[words[2]] = " ".join(words[3:])
            continue
        if words[:2] == [".", "function"]:
            words = [".function", labels[words[2].strip('"')]]
        elif words[-1] == ":":
            words = [labels[words[0]], ":"]
        else:
            mnemonic = words.index(")") + 1 if words[0] == "(" else 0
            if words[mnemonic] in BRANCHES:
                start = words.index(")", mnemonic)
                words = words[:start] + [labels.get(word, word) for word in words[start:]]
            words = [variables.get(word, word) for word in words]
        for index, word in enumerate(words):
            if re.fullmatch(r"0x[0-9a-f]+", word):
                kind = words[index + 2] if words[index + 1 : index + 2] == [":"] else ""
                words[index] = str(int(word, 16) % 2 ** NARROW_BITS.get(kind, 64))
        others.append(" ".join(words).removesuffix(" ."))
    attributes.pop("OutputAsmPath", None)
    return [f".kernel_attr {name} {value}" for name, value in sorted(attributes.items())] + others


def normalise(text):
    """Each routine's lines by its name, without what two printers may write differently."""
    routines, version = {}, None
    for words in filter(None, map(tokens_of, text.splitlines())):
        if words[:2] == [".", "version"]:
            version = words
        elif words[:2] in ([".", "kernel"], [".", "global_function"]):
            lines = routines[f"{words[1]} {words[2]}"] = [version]
        elif words[:2] != [".", "funcdecl"]:
            lines.append(words)
    return {name: normalise_routine(lines) for name, lines in routines.items()}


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
