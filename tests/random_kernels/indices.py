"""Integer expressions whose range is known: addresses, loop bounds and guards.

Knowing the range lets them use signed arithmetic that cannot overflow, as real kernels do, which is
what a compiler's stride analysis relies on.
"""

import operator
from dataclasses import dataclass

from .cl_types import CHAR, INT, LONG, SHORT, UCHAR, UINT, ULONG, USHORT
from .tree import Node

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


@dataclass(eq=False)
class Index(Node):
    low: int = 0
    high: int = 0


def ranged(type, low, high, template, *children):
    within = [c for c in children if c.type == type and low <= c.low and c.high <= high]
    simplest = Node(type.literal(min(max(0, low), high)), type=type)
    return Index(template, children, [simplest, *within], type, low=low, high=high)


def constant(value, type=INT):
    return Index(type.literal(value), type=type, low=value, high=value)


def named(variable):
    type = variable.type
    index = ranged(type, *(variable.bounds or (type.low, type.high)), variable.name)
    return cast(index, INT) if type.bits < 32 else index


def cast(index, type):
    if index.type == type:
        return index
    fits = type.low <= index.low and index.high <= type.high
    low, high = (index.low, index.high) if fits else (type.low, type.high)
    if type.bits < 32:  # C would promote it anyway.
        return ranged(INT, low, high, f"(int)({type})$0", index)
    return ranged(type, low, high, f"({type})$0", index)


def combine(left, symbol, right):
    """`left symbol right` in the wider type; just `left` where a signed result could overflow."""
    type = max(left.type, right.type, key=lambda each: (each.bits, each.kind))
    left, right = cast(left, type), cast(right, type)
    ends = [OPERATORS[symbol](a, b) for a in (left.low, left.high) for b in (right.low, right.high)]
    low, high = min(ends), max(ends)
    if low < type.low or high > type.high:
        if type.kind == "i":
            return left
        low, high = type.low, type.high
    return ranged(type, low, high, f"($0 {symbol} $1)", left, right)


def atom(scope, uniform):
    dice, function = scope.dice, scope.function
    pools = {"ids": scope.plan.ids, "loops": function.counters[-3:], "cursors": function.cursors}
    pool = pools[dice.weighted({"ids": 5, "loops": 3, "cursors": 1})]
    pool = [each for each in pool if each.uniform or not uniform]
    if not pool:
        pool = [each for each in scope.plan.ids if each.uniform == uniform]
    # Arguments have one value in a launch, so they would make many branches and loops dull.
    lively = [each for each in pool if each.bounds[0] < each.bounds[1]]
    return named(dice.choice(lively if lively and dice.chance(0.7) else pool))


def small_constant(scope):
    return constant(scope.dice.pick(1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 17, 63, 64, 100))


def wrap_soon(scope, index):
    """An index that wraps round, in a narrow or unsigned type, among the first work-items."""
    dice = scope.dice
    type = dice.pick(UCHAR, UCHAR, CHAR, USHORT, SHORT, UINT, UINT, INT)
    start = constant((type.high - dice.randrange(40) - index.low) % (1 << 32), UINT)
    return cast(combine(cast(index, UINT), "+", start), type)


def is_short(index):
    return max(-index.low, index.high) < 1 << 15


def free_index(scope, uniform=False, depth=None):
    """An index with any range, most often linear in the ids."""
    dice = scope.dice
    if depth is None:
        depth = dice.pick(0, 1, 1, 2, 2, 3)
    if depth == 0:
        return atom(scope, uniform)
    index = free_index(scope, uniform, depth - 1)
    shapes = {"offset": 6, "scale": 4, "reverse": 2, "sum": 3, "cast": 2, "wrap": 2, "fold": 3}
    shape = dice.weighted(shapes)
    invariant = small_constant(scope) if dice.chance(0.5) else atom(scope, uniform=True)
    if shape == "offset":
        return combine(index, dice.pick("+", "+", "-"), invariant)
    if shape == "scale" and is_short(index) and is_short(invariant) and dice.chance(0.2):
        product = combine(cast(index, INT), "*", cast(invariant, INT))
        return ranged(INT, product.low, product.high, "mul24($0, $1)", *product.children)
    if shape == "scale":
        return combine(index, "*", constant(-dice.pick(1, 2)) if dice.chance(0.15) else invariant)
    if shape == "reverse":
        return combine(invariant, "-", index)
    if shape == "sum":
        return combine(index, dice.pick("+", "+", "-", "*"), free_index(scope, uniform, depth - 1))
    if shape == "cast":
        return cast(index, dice.pick(INT, UINT, LONG, ULONG, SHORT, UCHAR))
    if shape == "wrap":
        return wrap_soon(scope, index)
    return fold(scope, index)


def fold(scope, index):
    """A step that is linear only piecewise."""
    dice, type = scope.dice, index.type
    step = dice.pick(1, 2, 3, 4)
    divisor = dice.pick(2, 3, 4, 7, 16, 64, 100)
    low, high = index.low, index.high
    top = (1 << max(high, 15).bit_length()) - 1
    options = [
        (low >> step, high >> step, f"($0 >> {step})"),
        (min(0, low // divisor), max(0, high // divisor), f"($0 / {divisor})"),
        (1 - divisor if low < 0 else 0, divisor - 1, f"($0 % {divisor})"),
    ]
    if low >= 0:
        options += [(0, top, f"($0 {dice.pick('^', '|')} {step})"), (0, high, f"($0 & ~{step})")]
        if high << step <= type.high:
            options.append((low << step, (high << step) + 1, f"($0 << {step} | 1)"))
    return ranged(type, *dice.choice(options), index)


def shifted_into(scope, index, length):
    """The index moved to touch either end of [0, length), if it is narrow enough."""
    if index.high - index.low >= length:
        return None
    if index.low >= 0 and index.high < length and scope.dice.chance(0.7):
        return index
    shift = scope.dice.pick(-index.low, length - 1 - index.high)
    if abs(shift) > index.type.high:
        return None
    if shift == 0:
        return index
    return combine(index, "+" if shift > 0 else "-", constant(abs(shift), index.type))


def confine(scope, index, length):
    """The index, brought into [0, length)."""
    if moved := shifted_into(scope, index, length):
        return moved
    dice, type = scope.dice, index.type
    length = min(length, dice.pick(length, length, 37, 256, 1000))
    last, zero = type.literal(length - 1), type.literal(0)
    options = [f"($0 & {(1 << length.bit_length() - 1) - 1})"]
    if index.low >= 0:
        options += [f"($0 % {length})", f"min($0, {last})"]
    else:
        options += [f"clamp($0, {zero}, {last})", f"min(max($0, {zero}), {last})"]
    return ranged(type, 0, length - 1, dice.choice(options), index)


def from_data(scope, uniform):
    """An index that only the running kernel knows."""
    pool = [
        each
        for each in scope.function.variables
        if each.type.lanes == 1 and not each.type.is_float and (each.uniform or not uniform)
    ]
    return named(scope.dice.choice(pool)) if pool else atom(scope, uniform)


def any_index(scope, uniform=False):
    uniform = uniform or scope.dice.chance(0.2)
    return from_data(scope, uniform) if scope.dice.chance(0.2) else free_index(scope, uniform)


def index_below(scope, length, uniform=False):
    if length == 1 or scope.dice.chance(0.3 if length < 20 else 0.03):
        return constant(scope.dice.randrange(length))
    return confine(scope, any_index(scope, uniform), length)
