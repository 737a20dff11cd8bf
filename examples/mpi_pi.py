#!/usr/bin/python3
"""Computes pi on several processes or machines: `mpirun -n 4 --bind-to core mpi_pi.py`.

MPI decides which cores a rank has, and Tenon starts a thread for each of those. Ranks that see one
cache folder share their compiled kernels.
"""

import os
from pathlib import Path

import numpy as np
import pyopencl as cl
import pyopencl.array
from mpi4py import MPI

ITEMS = 1 << 18  # On each rank.
STEPS = 64  # For each work-item.

SOURCE = """
kernel void integrate(global double *sums, int steps, double width) {
  double sum = 0;
  for (int i = 0; i < steps; ++i) {
    double x = (get_global_id(0) * steps + i + 0.5) * width;
    sum += 4 / (1 + x * x);
  }
  sums[get_global_id(0) - get_global_offset(0)] = sum * width;
}
"""


def cores_of_tenons_threads() -> list[int]:
    tasks = Path("/proc/self/task").iterdir()
    workers = [int(task.name) for task in tasks if "tenon worker" in (task / "comm").read_text()]
    return sorted({core for worker in workers for core in os.sched_getaffinity(worker)})


def main() -> None:
    world = MPI.COMM_WORLD
    (platform,) = (platform for platform in cl.get_platforms() if platform.name == "Tenon")
    device = platform.get_devices(cl.device_type.CPU)[0]
    queue = cl.CommandQueue(cl.Context([device]))
    integrate = cl.Program(queue.context, SOURCE).build().integrate

    sums = cl.array.empty(queue, ITEMS, np.float64)
    arguments = sums.data, np.int32(STEPS), np.float64(1 / (world.size * ITEMS * STEPS))
    integrate(queue, (ITEMS,), None, *arguments, global_offset=(world.rank * ITEMS,))
    pi = world.reduce(sums.get().sum())

    places = world.gather(
        f"rank {world.rank} on {MPI.Get_processor_name()}: {device.max_compute_units} compute "
        f"units, on cores {cores_of_tenons_threads()}"
    )
    if world.rank == 0:
        print(*places, f"pi is {pi:.12f}", sep="\n")


if __name__ == "__main__":
    main()
