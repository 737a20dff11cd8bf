import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

HOST = Path(__file__).with_name("host.py")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "my cache" / "tenon"


@pytest.fixture
def host(tmp_path, cache):
    """Runs host.py on a job. Upper-case keywords are environment variables."""

    def run(**job):
        env = {name: str(job.pop(name)) for name in list(job) if name.isupper()}
        with (tmp_path / "stderr.txt").open("w") as stderr:
            process = subprocess.run(
                [sys.executable, "-S", HOST, json.dumps(job, default=str)],
                cwd=tmp_path,
                env=os.environ | {"TENON_CACHE_DIR": str(cache), "TENON_LOG": "debug"} | env,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                timeout=600,
            )
        told = (tmp_path / "stderr.txt").read_text()
        assert process.returncode == 0, told
        *printed, result = process.stdout.splitlines()
        return SimpleNamespace(
            **json.loads(result),
            printed=printed,
            told=told,
            compiled="tenon: started" in told,
        )

    return run
