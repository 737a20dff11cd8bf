#!/usr/bin/python3
"""Stands for the reader's own program."""

import numpy as np
import pyopencl as cl
import pyopencl.array

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
source = "kernel void relax(global float *x) { x[get_global_id(0)] += 0.5f; }"
relax = cl.Program(queue.context, source).build().relax
field = cl.array.to_device(queue, np.zeros(1 << 20, np.float32))
for _ in range(100):
    relax(queue, field.shape, None, field.data)
assert (field.get() == 50).all()
