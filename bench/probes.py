"""The programs behind the latency rows, each with its expected result.

A salt becomes constants that the result depends on, so no cache keyed on the source, its
preprocessed form or the compiled code can have met the program before.
"""

from __future__ import annotations

import numpy as np

from spec import Array, Case, Expect, InOut, Input, Launch, Output, uniform

Probe = tuple[str, Case]

ITEMS = 1024
GROUP = 64
STAGES = 12
MIX_STEPS = 16
STAGES_PER_EXCHANGE = 6
CURVES: dict[str, np.ufunc] = {"sin": np.sin, "exp": np.exp, "sqrt": np.sqrt, "log1p": np.log1p}

SMALL = """
__kernel void axpy(__global const uint *x, __global const uint *y, __global uint *out, uint n)
{{
    size_t i = get_global_id(0);
    if (i < n)
        out[i] = {factor}u * x[i] + y[i] + {offset}u;
}}
"""

STAGE = """
static float stage{number}(uint *s, float level)
{{
{mix}
    for (uint k = s[0] & 3u; k > 0; k--)
        s[1] = s[1] * {factor}u + k;
    float t = (float)(s[2] >> 8) * 0x1p-24f;
    if (s[3] & 1u)
        return 0.5f * level + {curve}(t);
    return fmax(0.75f * level, t);
}}
"""

EXCHANGE = """\
    ring[lid] = s[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    s[1] ^= ring[(lid + 1) % {group}];
    barrier(CLK_LOCAL_MEM_FENCE);"""

LARGE = """
{stages}
__kernel void cascade(__global const uint *seeds, __global const float *start,
                      __global uint *digest, __global float *levels)
{{
    __local uint ring[{group}];
    size_t i = get_global_id(0), lid = get_local_id(0);
    float level = start[i];
    uint s[4];
    for (int k = 0; k < 4; k++)
        s[k] = seeds[4 * i + k];
{body}
    digest[i] = s[0] ^ s[1] ^ s[2] ^ s[3];
    levels[i] = level;
}}
"""

ACCUMULATE = """
__kernel void accumulate(__global uint *total, uint term)
{
    size_t i = get_global_id(0);
    total[i] = 3u * total[i] + term;
}
"""


def words(rng: np.random.Generator, *shape: int) -> Array:
    return rng.integers(1 << 32, size=shape, dtype=np.uint32)


def small(salt: int) -> Probe:
    rng = np.random.default_rng(salt)
    factor, offset = words(rng, 2)
    x, y = words(rng, 2, ITEMS)
    out = Output(ITEMS, np.uint32)
    launch = Launch("axpy", (ITEMS,), None, [Input(x), Input(y), out, np.uint32(ITEMS)])
    case = Case([launch], [Expect(out, factor * x + y + offset)])
    return SMALL.format(factor=factor, offset=offset), case


def large(salt: int) -> Probe:
    """About 340 lines of unrolled integer mixing, loops, branches, math calls and barriers."""
    rng = np.random.default_rng(salt)
    seeds, start = words(rng, ITEMS, 4), uniform(rng, ITEMS)
    s, level = seeds.T.copy(), start.astype(np.float64)
    stages, body = [], []
    for number in range(STAGES):
        mix = []
        for step, key in enumerate(words(rng, MIX_STEPS)):
            a, b, c, bits = step % 4, (step + 1) % 4, (step + 2) % 4, 1 + (number + 7 * step) % 31
            mix.append(f"    s[{a}] = rotate(s[{a}] + s[{b}] + {key}u, {bits}u) ^ s[{c}];")
            total = s[a] + s[b] + key
            s[a] = (total << bits | total >> (32 - bits)) ^ s[c]
        factor, curve = words(rng, 1)[0], list(CURVES)[number % len(CURVES)]
        for k in (3, 2, 1):
            s[1] = np.where((s[0] & 3) >= k, s[1] * factor + np.uint32(k), s[1])
        t = (s[2] >> 8) * 2.0**-24
        level = np.where(s[3] & 1, 0.5 * level + CURVES[curve](t), np.maximum(0.75 * level, t))
        stages.append(STAGE.format(number=number, mix="\n".join(mix), factor=factor, curve=curve))
        body.append(f"    level = stage{number}(s, level);")
        if (number + 1) % STAGES_PER_EXCHANGE == 0:
            s[1] ^= np.roll(s[0].reshape(-1, GROUP), -1, axis=1).ravel()
            body.append(EXCHANGE.format(group=GROUP))
    digest, levels = Output(ITEMS, np.uint32), Output(ITEMS)
    launch = Launch("cascade", (ITEMS,), (GROUP,), [Input(seeds), Input(start), digest, levels])
    expects = [Expect(digest, np.bitwise_xor.reduce(s)), Expect(levels, level, rtol=1e-5)]
    source = LARGE.format(stages="".join(stages), body="\n".join(body), group=GROUP)
    return source, Case([launch], expects)


def empty() -> Probe:
    return "__kernel void nothing(void) {}\n", Case([Launch("nothing", (1,), None, [])], [])


def stream(launches: int) -> Probe:
    """Small launches whose result shows a lost, reordered or stale argument."""
    rng = np.random.default_rng(launches)
    terms, want = words(rng, launches), words(rng, ITEMS)
    total = InOut(want)
    for term in terms:
        want = np.uint32(3) * want + term
    steps = [Launch("accumulate", (ITEMS,), (GROUP,), [total, term]) for term in terms]
    return ACCUMULATE, Case(steps, [Expect(total, want)])
