"""Evaluates OpenCL C expressions on arrays, many to a kernel so that the tests stay quick."""

import numpy as np
import pytest

INTEGERS = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
}
REALS = {"half": np.float16, "float": np.float32, "double": np.float64}
TYPES = INTEGERS | REALS
OPTIONAL_TYPES = {"half": "cl_khr_fp16", "double": "cl_khr_fp64"}
NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}

# Every array's length is a multiple of every vector's.
ALL_LANES = 48


def vector(name, lanes):
    return name if lanes == 1 else f"{name}{lanes}"


def integer_like(name, signed=True):
    return NAMES[np.dtype(f"{'i' if signed else 'u'}{np.dtype(TYPES[name]).itemsize}")]


def padded(array):
    return np.resize(array, -(-len(array) // ALL_LANES) * ALL_LANES)


def require(device, name):
    """Skips the test unless the device has the extension, or the feature of OpenCL C."""
    features = [feature.name for feature in device.device.opencl_c_features]
    if name not in device.device.extensions.split() + features:
        pytest.skip(f"the device has no {name}")


def has_type(device, name):
    return name not in OPTIONAL_TYPES or OPTIONAL_TYPES[name] in device.device.extensions.split()


def preamble(device):
    return "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" * has_type(device, "half")


def evaluate(device, inputs, expressions, lanes=1, options="", per_kernel=16):
    """`inputs` maps variables to arrays; `expressions` maps each expression to its scalar type.

    Returns an array for each expression. With several lanes, variables and results are vectors.
    """
    count = len(next(iter(inputs.values())))
    names = {variable: NAMES[array.dtype] for variable, array in inputs.items()}
    parameters = "".join(f"global const {names[v]}* {v}_in, " for v in inputs)
    load = "{}_in[i]" if lanes == 1 else f"vload{lanes}(i, {{}}_in)"
    loads = "".join(f"{vector(names[v], lanes)} {v} = {load.format(v)};\n" for v in inputs)
    store = "({1})[i] = {0};\n" if lanes == 1 else f"vstore{lanes}({{0}}, i, {{1}});\n"

    items = list(expressions.items())
    batches = [items[start : start + per_kernel] for start in range(0, len(items), per_kernel)]
    source = preamble(device)
    for number, batch in enumerate(batches):
        source += f"kernel void k{number}({parameters}global ulong* out) {{\n"
        source += f"size_t i = get_global_id(0);\n{loads}"
        for row, (expression, name) in enumerate(batch):
            source += store.format(expression, f"(global {name}*)(out + {row * count})")
        source += "}\n"
    program = device.program(source, options)

    results = {}
    for number, batch in enumerate(batches):
        out = np.zeros((len(batch), count), np.uint64)
        device.run(getattr(program, f"k{number}"), (count // lanes,), None, *inputs.values(), out)
        for row, (expression, name) in enumerate(batch):
            results[expression] = out[row].view(TYPES[name])[:count]
    return results


def same(actual, expected):
    """Element by element: the same bits, or both NaN."""
    expected = np.asarray(expected).astype(actual.dtype)
    bits = f"u{actual.itemsize}"
    return (actual.view(bits) == expected.view(bits)) | (
        (actual != actual) & (expected != expected)
    )


def may_be_flushed(device, *arrays):
    """Where any array has a denormal of a type for which the device promises none."""
    found = np.False_
    for array in map(np.asarray, arrays):
        name = NAMES[array.dtype]
        if name not in REALS:
            continue
        config = getattr(device.device, f"{name.replace('float', 'single')}_fp_config", 0)
        if not config & device.cl.device_fp_config.DENORM:
            found = found | ((array != 0) & (np.abs(array) < np.finfo(array.dtype).tiny))
    return found


def describe(what, wrong, inputs, actual, expected):
    first = int(np.argmax(wrong))
    arguments = ", ".join(f"{name} = {array[first]!r}" for name, array in inputs.items())
    return (
        f"{what}: {np.count_nonzero(wrong)} wrong; for {arguments} "
        f"it gives {actual[first]!r}, not {expected[first]!r}"
    )


def check_exactly(device, inputs, cases, lanes=1, options="", per_kernel=16):
    """`cases` maps expressions to arrays of the expected type, which may mask undefined results."""
    types = {expression: NAMES[array.dtype] for expression, array in cases.items()}
    results = evaluate(device, inputs, types, lanes, options, per_kernel)
    failures = []
    for expression, expected in cases.items():
        wrong = ~same(results[expression], expected) & ~np.ma.getmaskarray(expected)
        wrong &= ~may_be_flushed(device, expected, *inputs.values())
        if wrong.any():
            failures.append(describe(expression, wrong, inputs, results[expression], expected))
    assert not failures, "\n".join(failures)


def random_bits(rng, name, count):
    return np.frombuffer(rng.bytes(count * np.dtype(TYPES[name]).itemsize), TYPES[name]).copy()


def integer_edges(name):
    limits = np.iinfo(TYPES[name])
    near_zero = [value for value in (-2, -1, 0, 1, 2, 3) if value >= limits.min]
    middle = [limits.max // 2, limits.max // 2 + 1]
    edges = [limits.min, limits.min + 1, *near_zero, *middle, limits.max - 1, limits.max]
    return np.array(edges, TYPES[name])


def random_integers(rng, name, count):
    """Of every magnitude."""
    shifts = rng.integers(0, np.iinfo(TYPES[name]).bits, count) * rng.integers(0, 2, count)
    return random_bits(rng, name, count) >> shifts.astype(TYPES[name])


def real_edges(name):
    real = TYPES[name]
    info = np.finfo(real)
    magnitudes = [0, info.smallest_subnormal, info.tiny - info.smallest_subnormal, info.tiny, 0.25]
    magnitudes += [np.nextafter(real(value), real(0)) for value in (0.5, 1)]
    magnitudes += [0.5, 1, 1 + info.eps, 1.5, 2, 2.5, 3, 10, 100.5, 200.5, 2.0**info.nmant + 1]
    magnitudes += [2.0 ** (info.nmant + 1), info.max / 2, info.max, np.inf]
    positive = np.array(magnitudes, real)
    return np.concatenate([positive, -positive, np.array([np.nan], real)])


def combinations(*edges):
    return [grid.ravel() for grid in np.meshgrid(*edges)]
