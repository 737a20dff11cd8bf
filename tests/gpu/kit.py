#!/usr/bin/env python3
"""Packs a build for a machine with an NVIDIA GPU, and tests and races it there.

    tests/gpu/kit.py pack FOLDER [--cts DIR] [--clblast DIR] [--cases DIR] [--wheels DIR]
    FOLDER/kit.py run [STEP..] --out DIR [--device vulkan [--validate]]

That machine needs NVIDIA's driver, glibc 2.36, tar, xz, and Python 3.11 with numpy and pytest.
NVIDIA's Vulkan driver also needs libglvnd's libraries (Debian's libegl1 and libgl1).
"""

from __future__ import annotations

import argparse
import json
import os
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = ("libtenon.so", "tenon", "tests/test_api", "bench/latency/latency")
SOURCES = ("bench", "docs", "examples", "include", "tests", "pyproject.toml")
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+|z)\.so")
NVIDIA = "libnvidia-opencl.so.1"
VULKAN_LOADER = Path("/usr/lib/x86_64-linux-gnu/libvulkan.so.1")
CASES = "tenon/tests/chosen_cases"  # There they have the fixtures of tests/conftest.py.
LAYER = "VkLayer_khronos_validation"

# Each program, the options that reduce it, and how many of its tests one process runs.
CTS = {
    "basic": ("", 8),
    "api": ("", 16),
    "buffers": ("", 6),
    "events": ("", 10),
    "printf": ("", 3),
    "atomics": ("", 2),
    "subgroups": ("", 1),
    "bruteforce": ("-w -[4096] -1 -m", 6),
    "image_streams": ("small_images CL_RGBA CL_UNORM_INT8", 1),
    "cl_copy_images": ("small_images CL_RGBA CL_UNORM_INT8", 20),
    "cl_fill_images": ("small_images CL_RGBA CL_UNORM_INT8", 20),
    "spirv_new": ("--spirv-binaries-path ../cts/spirv_bin", 30),
    "c11_atomics": ("", 4),
    "profiling": ("", 12),
    "svm": ("", 8),
    "generic_address_space": ("", 8),
    "non_uniform_work_group": ("", 2),
    "workgroups": ("", 2),
    "cl_khr_command_buffer": ("", 60),
    "cl_khr_mutable_dispatch": ("", 20),
}
CLBLAST = ("xaxpy", "xdot", "xnrm2", "xgemv", "xger", "xgemm")
PYTEST = ("tests/api", "tests/builtins", "tests/compiler", "tests/gpu", "tests/spirv")
# Four need tools that the kit lacks, and one is about the CPU.
LEFT_OUT = (
    "test_lowering",
    "test_spirv",
    "test_shader_files",
    "test_shaders_on_lavapipe",
    "test_variants",
)


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_of(program: Path) -> Iterator[Path]:
    for path in map(Path, re.findall(r"=> (/\S+)", output_of("ldd", program))):
        if not SYSTEM_LIBRARY.match(path.name):
            yield path


def write_archive(archive: Path, files: dict[str, Path]) -> None:
    """Programs are stripped, and their libraries come along. An archive that is current stays."""
    stamp = archive.with_suffix(".stamp")
    state = json.dumps({name: file.stat().st_mtime_ns for name, file in files.items()})
    if archive.exists() and stamp.exists() and stamp.read_text() == state:
        return
    with tempfile.TemporaryDirectory() as stage:
        for name, file in files.items():
            target = Path(stage, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            with file.open("rb") as contents:
                is_program = contents.read(4) == b"\x7fELF"
            if not is_program:
                shutil.copy(file, target)
                continue
            output_of("strip", "-o", target, file)
            Path(stage, "lib").mkdir(exist_ok=True)
            for library in libraries_of(file):
                shutil.copy(library, Path(stage, "lib"))
        partial = archive.with_suffix(".partial")
        output_of("tar", "-I", "xz -1", "-cf", partial, "-C", stage, ".")
        partial.replace(archive)
    stamp.write_text(state)


def pack(args: argparse.Namespace) -> int:
    root = HERE.parent.parent
    build = args.build or root / "build"
    tracked = output_of("git", "ls-files", "-z", *SOURCES, cwd=root).split("\0")[:-1]
    parts = {
        "compiler": {"tenon/build/tenon-compiler": build / "tenon-compiler"},
        "programs": {f"tenon/build/{name}": build / name for name in PROGRAMS},
        "sources": {f"tenon/{name}": root / name for name in tracked},
    }
    if VULKAN_LOADER.exists():
        parts["programs"]["lib/libvulkan.so.1"] = VULKAN_LOADER
    if args.layer:
        manifest = args.layer / f"share/vulkan/explicit_layer.d/{LAYER}.json"
        parts["layer"] = {f"lib/lib{LAYER}.so": args.layer / f"lib/lib{LAYER}.so"}
        parts["layer"][f"layer/{LAYER}.json"] = manifest
    if args.cts:
        found = (file for name in CTS for file in args.cts.rglob(f"test_{name}"))
        parts["cts"] = {f"cts/{file.name}": file for file in found if file.is_file()}
        modules = args.cts.rglob("spirv_new/spirv_bin/**/*.spv64")
        parts["cts"] |= {"cts/spirv_bin" + str(m).partition("spirv_bin")[2]: m for m in modules}
    if args.clblast:
        names = (f"clblast_test_{name}" for name in CLBLAST)
        parts["clblast"] = {f"clblast/{name}": args.clblast / name for name in names}
    if args.cases:
        parts["cases"] = {f"{CASES}/{file.name}": file for file in args.cases.glob("*.py")}
    if args.wheels:
        parts["wheels"] = {f"wheels/{file.name}": file for file in args.wheels.glob("*.whl")}
    for part, files in parts.items():
        if not files or not all(file.is_file() for file in files.values()):
            missing = [str(file) for file in files.values() if not file.is_file()]
            sys.exit(f"kit.py: cannot pack {part}: {', '.join(missing) or 'nothing was found'}")

    args.folder.mkdir(parents=True, exist_ok=True)
    for part, files in parts.items():
        write_archive(args.folder / f"{part}.tar.xz", files)
    shutil.copy(__file__, args.folder)
    return 0


@dataclass
class Job:
    group: str
    command: list[str | Path]
    settings: dict[str, str] = field(default_factory=dict)
    # Reads the counts of outcomes from the output; without it, the job is one test.
    count: Callable[[str], Counter[str]] | None = None


def count_pytest(output: str) -> Counter[str]:
    last = output.strip().rpartition("\n")[2]
    found = re.findall(r"(\d+) (passed|failed|skipped|error)", last)
    return Counter({outcome: int(number) for number, outcome in found})


def count_gtest(output: str) -> Counter[str]:
    names = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}
    return Counter(names[word] for word in re.findall(r"^\[ +(\w+) +\] .* ms\)$", output, re.M))


def count_cts(output: str) -> Counter[str]:
    """The job writes its JSON results to its output."""
    names = {"pass": "passed", "fail": "failed", "skip": "skipped"}
    return Counter(names[word] for word in re.findall(r'": "(pass|fail|skip)"', output))


def count_clblast(output: str) -> Counter[str]:
    total: Counter[str] = Counter()
    for number, outcome in re.findall(r"(\d+) test\(s\) \S*?(passed|skipped|failed)", output):
        total[outcome] += int(number)
    return total


def count_random(output: str) -> Counter[str]:
    found = re.search(r"(\d+) kernels: (\d+) failed", output)
    total, failed = map(int, found.groups()) if found else (0, 0)
    return Counter(passed=total - failed, failed=failed)


class Kit:
    def __init__(self, folder: Path, args: argparse.Namespace) -> None:
        self.folder, self.args = folder, args
        self.build = folder / "tenon/build"
        self.deadline = time.monotonic() + args.limit
        inherited = dict(os.environ)
        inherited.pop("OCL_ICD_FILENAMES", None)  # The loader would list those drivers too.
        self.environment = inherited | {
            "LD_LIBRARY_PATH": f"{folder}/lib:{os.environ.get('LD_LIBRARY_PATH', '')}",
            "PYTHONPATH": f"{folder}/tenon/tests",
            "PYTHONUNBUFFERED": "1",
            "OCL_ICD_VENDORS": str(self.build / "libtenon.so"),
            "TENON_TEST_LIBRARY": str(self.build / "libtenon.so"),
            "TENON_DEVICES": args.device,
            "VK_LOADER_LAYERS_DISABLE": "~implicit~",
            "XDG_CACHE_HOME": str(folder / "cache"),
        }

    def unpack(self) -> None:
        with ThreadPoolExecutor() as pool:
            archives = HERE.glob("*.tar.xz")
            untar = ("tar", "--skip-old-files", "-C", self.folder, "-xf")
            list(pool.map(lambda archive: output_of(*untar, archive), archives))
        for wheel in self.folder.glob("wheels/*.whl"):
            with zipfile.ZipFile(wheel) as contents:
                contents.extractall(self.folder / "tenon/tests")  # Workers look only there.

    def validate(self) -> None:
        """From now on, the validation layer ends any process that it has something to say about."""
        script = runpy.run_path(str(self.folder / "tenon/tests/vulkan/lavapipe.py"))
        self.environment |= script["VALIDATION"] | {"VK_LAYER_PATH": str(self.folder / "layer")}
        # It is about vkGetDeviceProcAddr and video encoding. Tenon never calls that function.
        self.environment["VK_KHRONOS_VALIDATION_MESSAGE_ID_FILTER"] = "0x22b1fbac"

    def ask(self, *command: str | Path) -> str:
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def race_job(self, name: str, *options: str | Path) -> Job:
        drivers = ["--icd", f"tenon={self.build}/libtenon.so", "--icd", f"nvidia={NVIDIA}"]
        record = ["--json", self.args.out / f"{name}.json"]
        script = [sys.executable, "bench/race.py", "--type", "gpu"]
        return Job(name, [*script, *drivers, *record, *options])

    def race(self) -> Iterator[Job]:
        yield self.race_job("race", "--no-latency")

    def applications(self) -> Iterator[Job]:
        for name in ("applications", "untuned"):
            yield self.race_job(name, "--no-latency", "--quick", "--workloads", f"bench/{name}")

    def latency(self) -> Iterator[Job]:
        for number in range(self.args.repeats):
            yield self.race_job(f"latency-{number}", "--only", "latency")

    def commands(self) -> Iterator[Job]:
        drivers = [f"tenon={self.build}/libtenon.so", f"nvidia={NVIDIA}"]
        yield Job("commands", [self.build / "bench/latency/latency", "--gpu", *drivers])

    def api(self) -> Iterator[Job]:
        """A process for each group of tests, since a kernel's fault ends its CUDA context."""
        program = self.build / "tests/test_api"
        for group in re.findall(r"^(\w+)\.$", self.ask(program, "--gtest_list_tests"), re.M):
            options = [f"--gtest_filter={group}.*", "--gtest_also_run_disabled_tests"]
            if group == "GpuFault" and self.args.device != "cuda":
                continue  # It expects CUDA's own reason.
            devices = "cpu,cuda" if group == "GpuAlone" else f"{self.args.device},cpu"
            yield Job(f"api/{group}", [program, *options], {"TENON_DEVICES": devices}, count_gtest)

    def pytest_job(self, group: str, *arguments: str | Path) -> Job:
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--tb=short", "-q"]
        settings = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return Job(group, [*command, "-oaddopts=-rsfE", *arguments], settings, count_pytest)

    def tests(self) -> Iterator[Job]:
        for folder in PYTEST:
            for file in sorted((self.folder / "tenon" / folder).glob("test_*.py")):
                if file.stem not in LEFT_OUT:
                    yield self.pytest_job(f"tests/{file.stem}", file)

    def cases(self) -> Iterator[Job]:
        for file in sorted(self.folder.glob(f"{CASES}/test_*.py")):
            names = re.findall(r"^def (test_\w+)", file.read_text(), re.M)
            for some in in_chunks(names, 6):
                yield self.pytest_job("cases", *(f"{file}::{name}" for name in some))

    def random(self) -> Iterator[Job]:
        """The CPU's scalar code is the reference."""
        for first in range(0, self.args.seeds, 40):
            command = [sys.executable, "-m", "random_kernels", "run", f"{first}:{first + 40}"]
            command += ["--shrink", "--set", f"TENON_DEVICES={self.args.device}"]
            command += ["--no-denormals"] * (self.args.device == "vulkan")
            if first % 120 != 0:  # Most get the variants that do the most.
                command += ["--set", "TENON_SPECIALIZE=eager"]
            yield Job("random", [*command], {"TENON_DEVICES": "cpu"}, count_random)

    def cts(self) -> Iterator[Job]:
        for name, (options, share) in CTS.items():
            program = self.folder / f"cts/test_{name}"
            if not program.exists():
                continue
            tests = re.findall(r"^\s*(\w+)$", self.ask(program, "--list"), re.M)
            settings = {"CL_CONFORMANCE_RESULTS_FILENAME": "/dev/stderr", "TENON_MEMORY": "1G"}
            for some in in_chunks(tests, share):
                yield Job(f"cts/{name}", [program, *options.split(), *some], settings, count_cts)

    def clblast(self) -> Iterator[Job]:
        for program in sorted(self.folder.glob("clblast/*")):
            yield Job(f"clblast/{program.name}", [program], count=count_clblast)

    def execute(self, job: Job) -> tuple[Counter[str], str]:
        """A job that fails without counting a failure counts as one."""
        start = time.monotonic()
        if start >= self.deadline:
            return Counter({"jobs not run": 1}), ""
        with subprocess.Popen(
            job.command,
            cwd=self.folder / "tenon",
            env=self.environment | job.settings,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            process_group=0,
        ) as process:
            try:
                output = process.communicate(timeout=self.deadline - start)[0]
                counts = job.count(output) if job.count else Counter(passed=1)
                if process.returncode and not counts["failed"]:
                    counts.update(failed=1, passed=0 if job.count else -1)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                output, counts = process.communicate()[0], Counter({"jobs cut short": 1})
        words = " ".join(map(str, job.command))
        ending = f"[status {process.returncode} after {time.monotonic() - start:.1f} s]"
        return +counts, f"$ {words}\n{output}\n{ending}\n"

    def run_all(self, jobs: Iterable[Job], workers: int, totals: dict[str, Counter[str]]) -> None:
        jobs = [job for job in jobs if re.search(self.args.only, job.group)]
        with ThreadPoolExecutor(workers) as pool:
            for job, (counts, log) in zip(jobs, pool.map(self.execute, jobs), strict=True):
                totals.setdefault(job.group, Counter()).update(counts)
                with (self.args.out / f"{job.group.replace('/', '-')}.log").open("a") as file:
                    file.write(log)
                if not job.count:
                    print(log)


def in_chunks(items: list[str], size: int) -> Iterator[list[str]]:
    return (items[first : first + size] for first in range(0, len(items), size))


TIMED = ("race", "applications", "latency", "commands")  # These have the machine to themselves.
CHECKED = ("clblast", "api", "tests", "cases", "random", "cts")


def run(args: argparse.Namespace) -> int:
    if unknown := set(args.steps) - {*TIMED, *CHECKED}:
        sys.exit(f"kit.py: no step is called {', '.join(unknown)}")
    args.out = args.out.absolute()
    args.out.mkdir(parents=True, exist_ok=True)
    steps = args.steps or [*TIMED, *CHECKED]
    totals: dict[str, Counter[str]] = {}
    with tempfile.TemporaryDirectory(prefix="tenon-kit-") as folder:
        kit = Kit(Path(folder), args)
        kit.unpack()
        if not (devices := kit.ask(kit.build / "tenon", "devices")).startswith("0: NVIDIA"):
            sys.exit(f"kit.py: the first device is not an NVIDIA GPU\n{devices}")
        print(devices)
        script = "import pyopencl; print(*(each.name for each in pyopencl.get_platforms()))"
        if (seen := kit.ask(sys.executable, "-c", script).strip()) not in ("", "Tenon"):
            sys.exit(f"kit.py: the tests would not run on Tenon alone, but see: {seen}")
        for names, workers in ((TIMED, 1), (CHECKED, args.jobs)):
            if names is CHECKED and args.validate:
                kit.validate()
            jobs = (job for step in steps if step in names for job in getattr(kit, step)())
            kit.run_all(jobs, workers, totals)
    (args.out / "summary.json").write_text(json.dumps(totals, indent=1) + "\n")
    for group, counts in totals.items():
        print(f"{group:32}", ", ".join(f"{number} {what}" for what, number in counts.items()))
    return int(any(set(counts) - {"passed", "skipped"} for counts in totals.values()))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)

    packing = commands.add_parser("pack", help="write the kit into a folder")
    packing.set_defaults(function=pack)
    add = packing.add_argument
    add("folder", type=Path)
    add("--build", type=Path, help="Tenon's build folder (default: build)")
    add("--cts", type=Path, metavar="DIR", help="the build folder of Khronos's conformance suite")
    add("--clblast", type=Path, metavar="DIR", help="where CLBlast's test programs are")
    add("--cases", type=Path, metavar="DIR", help="a folder of pytest cases, such as tests/cases")
    add("--layer", type=Path, metavar="DIR", help="where Vulkan's validation layer is installed")
    add("--wheels", type=Path, metavar="DIR", help="Python packages that the GPU machine lacks")

    running = commands.add_parser("run", help="run a kit, from its folder")
    running.set_defaults(function=run)
    add = running.add_argument
    add("steps", nargs="*", metavar="STEP", help=f"of {', '.join(TIMED + CHECKED)} (default: all)")
    add("--out", type=Path, required=True, metavar="DIR", help="for logs and results")
    add("--device", choices=["cuda", "vulkan"], default="cuda", help="(default: cuda)")
    add("--validate", action="store_true", help="run the tests under Vulkan's validation layer")
    add("--only", default="", metavar="REGEX", help="the groups to run, such as cts/basic")
    add("--jobs", type=int, default=os.cpu_count(), help="tests that run at a time")
    add("--limit", type=float, default=7200, metavar="SECONDS", help="for everything")
    add("--repeats", type=int, default=3, help="of the latency rows")
    add("--seeds", type=int, default=600, help="how many random kernels")

    args = parser.parse_args()
    return int(args.function(args))


if __name__ == "__main__":
    sys.exit(main())
