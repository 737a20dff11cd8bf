"""examples/mpi_pi.py under Open MPI: four ranks on this machine's shared memory, and one cache."""

import json
import os
import re
import subprocess
import sys

import pytest

RANKS = 4
# With fewer than four cores, ranks take turns on them.
MPIRUN = f"""mpirun -n {RANKS} --allow-run-as-root --oversubscribe --map-by core
             --bind-to core:overload-allowed --mca pml ob1 --mca btl self,vader
             --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1""".split()
# Before the example, each rank prints the cores that MPI gave it.
RANK = """
import os, runpy, sys
sys.stdout.write(f"given {os.environ['OMPI_COMM_WORLD_RANK']} {sorted(os.sched_getaffinity(0))}\\n")
sys.stdout.flush()
runpy.run_path(sys.argv[1], run_name="__main__")
"""


@pytest.mark.cpu
def test_ranks_share_a_cache_and_keep_to_their_cores(repository, tmp_path):
    def run():
        result = subprocess.run(
            [*MPIRUN, sys.executable, "-c", RANK, repository / "examples/mpi_pi.py"],
            env=os.environ | {"TENON_CACHE_DIR": str(tmp_path), "TENON_LOG": "debug"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == 0, result.stderr
        assert "pi is 3.141592653590" in result.stdout
        given = dict(re.findall(r"given (\d) (\[.*?\])", result.stdout))
        used = re.findall(r"rank (\d) on .*: (\d+) compute units, on cores (.*)", result.stdout)
        assert len(used) == RANKS
        for rank, units, cores in used:
            assert cores == given[rank]
            assert 1 <= int(units) <= len(json.loads(cores))
        return result.stderr.count("tenon: started")

    assert run() >= 1
    assert run() == 0
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".tenon"] * 2
