"""A driver under given settings, in a worker process that is replaced when it dies or hangs."""

import base64
import hashlib
import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

TIME_LIMIT = 60  # Seconds of processor time without a reply, or of doing nothing.
WIDTH_LINE = re.compile(r"tenon: kernel '(\w+)' .*: width (\d+)\n")
COMMON_SETTINGS = {
    "PYTHONPATH": str(Path(__file__).resolve().parent.parent),
    "OPENBLAS_NUM_THREADS": "1",
    "PYOPENCL_NO_CACHE": "1",
    "TENON_CACHE": "0",
    "TENON_VERIFY": "1",
    "TENON_LOG": "info",
    "POCL_KERNEL_CACHE": "0",
    "PYTHONWARNINGS": "ignore",
}


def processor_seconds(pid):
    """Of a process and its descendants."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        lists = [file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")]
        own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
        return own + sum(map(processor_seconds, " ".join(lists).split()))
    return 0


@dataclass
class Result:
    digest: str = ""
    failure: str = ""  # error, crash or hang.
    detail: str = ""
    outputs: dict = field(default_factory=dict)

    @classmethod
    def of(cls, reply):
        if "error" in reply:
            return cls(failure="error", detail=reply["error"])
        outputs = {
            name: np.frombuffer(base64.b64decode(text), dtype)
            for name, (dtype, text) in reply["outputs"].items()
        }
        digest = hashlib.sha256(b"".join(each.tobytes() for each in outputs.values()))
        return cls(digest.hexdigest()[:16], outputs=outputs)


class Driver:
    def __init__(self, library, settings=None, options=""):
        self.library, self.settings, self.options = str(library), settings or {}, options
        self.process = None
        self.vectorised = set()  # The names of the kernels that Tenon said it vectorised.

    def __str__(self):
        settings = (f"{name}={value}" for name, value in self.settings.items())
        return " ".join([*settings, Path(self.library).name])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.scratch = tempfile.TemporaryDirectory(prefix="random-kernels-")
        log_path = Path(self.scratch.name, "log")
        places = {"OCL_ICD_VENDORS": self.library, "XDG_CACHE_HOME": self.scratch.name}
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "random_kernels.worker", f"-w {self.options}"],
                env=os.environ | COMMON_SETTINGS | places | self.settings,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                process_group=0,
            )
        self.log = log_path.open(errors="replace")
        self.unread = b""

    def stop(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            with suppress(BrokenPipeError):
                self.process.stdin.close()
            self.process.stdout.close()
            self.process.wait()
            self.take_log()
            self.log.close()
            self.scratch.cleanup()
            self.process = None

    def take_log(self):
        text = self.log.read()
        self.vectorised |= {name for name, width in WIDTH_LINE.findall(text) if width != "1"}
        return WIDTH_LINE.sub("", text)[:3000]

    def hangs(self):
        """Wait for a reply. On a busy machine the clock alone would cry wolf."""
        start = latest = processor_seconds(self.process.pid)
        while not select.select([self.process.stdout], [], [], TIME_LIMIT)[0]:
            earlier, latest = latest, processor_seconds(self.process.pid)
            if latest == earlier or latest - start > TIME_LIMIT:
                return True
        return False

    def receive(self):
        replies = self.process.stdout.fileno()
        while b"\n" not in self.unread:
            if self.hangs():
                return Result(failure="hang", detail=self.take_log())
            if not (more := os.read(replies, 1 << 20)):
                detail = f"status {self.process.wait()}\n{self.take_log()}"
                return Result(failure="crash", detail=detail)
            self.unread += more
        line, _, self.unread = self.unread.partition(b"\n")
        result = Result.of(json.loads(line))
        if result.failure:
            result.detail += "\n" + self.take_log()
        return result

    def run(self, cases):
        """One result for each case."""
        if not cases:
            return []
        if not self.process:
            self.start()
        request = json.dumps([[case.source, case.launch] for case in cases])
        with suppress(BrokenPipeError):  # receive() then tells how it died.
            self.process.stdin.write(request.encode() + b"\n")
            self.process.stdin.flush()
        results = []
        for _ in cases:
            result = self.receive()
            if result.failure in ("crash", "hang"):
                self.stop()
                if len(cases) > 1 and not results:  # Any of them may have killed the build.
                    half = len(cases) // 2
                    return self.run(cases[:half]) + self.run(cases[half:])
                return [*results, result, *self.run(cases[len(results) + 1 :])]
            results.append(result)
        return results


class Peer(Driver):
    """Another driver, whose digests a file may keep from run to run."""

    def __init__(self, library, memo=None):
        super().__init__(library, options="-cl-opt-disable")
        self.memo, self.known = memo, {}
        if memo and memo.exists():
            rows = (line.split() for line in memo.read_text().splitlines())
            self.known = {key: digest for name, key, digest in rows if name == str(self)}

    def digests(self, cases):
        """Each case's digest, or None where the peer failed."""
        missing = [case for case in cases if case.key not in self.known]
        for case, result in zip(missing, self.run(missing), strict=True):
            self.known[case.key] = result.digest or "failed"
            if self.memo and result.failure != "hang":  # The machine may just have been busy.
                with self.memo.open("a") as memo:
                    print(self, case.key, self.known[case.key], file=memo)
        digests = (self.known[case.key] for case in cases)
        return [None if digest == "failed" else digest for digest in digests]
