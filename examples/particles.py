"""A struct's dtype, a buffer's shape and a named allocation, from PyOpenCL."""

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array

import tenon_opencl

SOURCE = """
typedef struct { float mass; float3 velocity; int kind; } Particle;

extern global float drag[];

kernel void slow_down(global Particle *all) {
    global Particle *p = &all[get_global_id(1) * tenon_dim_x(all) + get_global_id(0)];
    p->velocity *= 1 - drag[p->kind] / p->mass;
}
"""
OPTIONS = "-cl-std=CL3.0"

context = cl.Context(tenon_opencl.platform().get_devices()[:1])
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build(OPTIONS)

host = np.zeros((2, 3), tenon_opencl.dtype(SOURCE, "Particle", OPTIONS))
host["mass"] = 2
host["velocity"] = [4, 0, 8]
host["kind"] = [[0], [1]]
particles = cl_array.to_device(queue, host)

tenon_opencl.set_shape(particles)
tenon_opencl.bind(program, "drag", cl_array.to_device(queue, np.float32([0.5, 1])))
program.slow_down(queue, (3, 2), None, particles.data)
print(particles.get()["velocity"][:, -1].tolist())
