"""The process that hosts one driver: `python3 -m random_kernels.worker OPTIONS`.

Each line of its input is a JSON list of cases, which it builds as one program. For each case it
writes a line of JSON to its output: the outputs' contents, or an error.
"""

import base64
import ctypes
import json
import mmap
import os
import sys

# Before numpy, which may load a C++ runtime older than the one that the driver ships.
ctypes.CDLL(os.environ["OCL_ICD_VENDORS"])

import numpy as np
import pyopencl as cl

from .case import INPUT_BYTES, NO_DENORMALS, PRELUDE

FENCE_BYTES = 1 << 20
OUTPUT_MARGIN = 256  # Elements after an output, to show stray stores.


def input_contents(name):
    random = np.random.RandomState(1)  # Its stream is the same in every numpy.
    size = INPUT_BYTES[name]
    if name == "threes":
        return np.full(size // 4, 3, np.int32)
    if name in ("f4", "f8"):
        values = random.uniform(-100, 100, size // np.dtype(name).itemsize).astype(name)
        tiny = 2.0**-20 if NO_DENORMALS in os.environ else np.finfo(name).tiny / 4
        special = [0.0, -0.0, 1.0, 2.5, np.inf, np.nan, tiny]
        values[::29] = np.resize(np.array(special, name), values[::29].size)
        return values
    return np.frombuffer(random.bytes(size), np.uint8)


def between_fences(contents):
    """A copy with unreadable pages on both sides, so that a load by an idle lane is a crash."""
    pages = np.frombuffer(mmap.mmap(-1, contents.nbytes + 2 * FENCE_BYTES), np.uint8)
    copy = pages[FENCE_BYTES:-FENCE_BYTES].view(contents.dtype)
    copy[:] = contents
    for start in (0, FENCE_BYTES + contents.nbytes):
        address = ctypes.c_void_p(pages.ctypes.data + start)
        if ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(FENCE_BYTES), 0) != 0:
            raise OSError("mprotect failed")
    return copy


class Runner:
    def __init__(self, options):
        self.options = options
        self.context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        self.queue = cl.CommandQueue(self.context)
        self.contents = {name: between_fences(input_contents(name)) for name in INPUT_BYTES}
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.USE_HOST_PTR
        self.inputs = {
            name: cl.Buffer(self.context, flags, hostbuf=contents)
            for name, contents in self.contents.items()
        }

    def build(self, sources):
        return cl.Program(self.context, PRELUDE + "".join(sources)).build(self.options)

    def launch(self, program, kernel, size, group, offset, arguments):
        outputs = {}

        def output(name, dtype, count):
            if name not in outputs:
                pool = self.contents.get(dtype, self.contents["bytes"]).view(dtype)
                host = pool[100 * len(outputs) :][: count + OUTPUT_MARGIN].copy()
                flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
                outputs[name] = host, cl.Buffer(self.context, flags, hostbuf=host)
            return outputs[name][1]

        makers = {
            "input": self.inputs.get,
            "output": output,
            "local": cl.LocalMemory,
            "value": lambda dtype, number: np.dtype(dtype).type(number),
            "struct": lambda size: self.contents["bytes"][:size].tobytes(),
        }
        kernel = cl.Kernel(program, kernel)
        for index, (kind, *details) in enumerate(arguments):
            kernel.set_arg(index, makers[kind](*details))
        cl.enqueue_nd_range_kernel(self.queue, kernel, size, group, offset).wait()
        for host, buffer in outputs.values():
            cl.enqueue_copy(self.queue, host, buffer)
            if host.dtype.kind == "f":
                host[np.isnan(host)] = np.nan
        return {
            name: [host.dtype.str, base64.b64encode(host).decode()]
            for name, (host, _) in outputs.items()
        }

    def run(self, cases):
        try:
            program = self.build(source for source, _ in cases)
        except cl.Error:
            program = None  # Each is then built alone, to find the culprit.
        for source, launch in cases:
            try:
                yield {"outputs": self.launch(program or self.build([source]), **launch)}
            except cl.Error as error:
                yield {"error": str(error)}


def main():
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever the driver prints is not a reply.
    runner = Runner(sys.argv[1])
    for line in sys.stdin:
        for reply in runner.run(json.loads(line)):
            print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
