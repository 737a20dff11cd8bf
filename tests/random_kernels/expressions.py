"""Expressions with no side effect and exactly one right value.

Floating-point values use only correctly rounded operations. They may be NaN, but nothing can tell
one NaN from another.
"""

import os

from .case import NO_DENORMALS
from .cl_types import DOUBLE, FLOAT, INT, INTEGERS, UINT, VECTOR_WIDTHS, Type
from .indices import any_index, atom, combine, constant, free_index, index_below
from .memory import Array, Records, find_place, listed
from .tree import Node, expression

LANE_NAMES = "0123456789abcdef"
COMPARISONS = ("<", "<", "<=", ">", ">=", "==", "!=")
INTEGER_FUNCTIONS = ("min", "max", "rotate", "mul_hi", "add_sat", "sub_sat", "hadd", "rhadd")
FLOAT_TEMPLATES = (
    *("($0 + $1)", "($0 - $1)", "($0 * $1)") * 3,
    *("fma($0, $1, $2)", "(-$0)", "fabs($0)", "floor($0)", "ceil($0)", "trunc($0)", "rint($0)"),
    # Adding zero hides which of two zeros they chose.
    *("(fmin($0, $1) + 0)", "(fmax($0, $1) + 0)"),
)
DOUBLE_TEMPLATES = ("($0 / $1)", "($0 / $1)", "sqrt(fabs($0))")


def literal(scope, type):
    dice = scope.dice
    if type.is_float:
        value = dice.pick(0.5, -1.5, 3, 0.1, 1e-3, 100.25, -0.0, 7)
    else:
        value = dice.pick(
            *(dice.randint(1, 9), dice.randint(0, 100), dice.randint(type.low, type.high)) * 2,
            dice.pick(type.low, type.high),
        )
    return Node(type.literal(value), type=type)


def convert(scope, node, type):
    """Any value as any type."""
    dice, source = scope.dice, node.type
    if source.lanes > 1 and source.lanes != type.lanes:
        lanes = "".join(dice.choice(LANE_NAMES[: source.lanes]) for _ in range(type.lanes))
        return convert(scope, expression(source.times(type.lanes), f"($0).s{lanes}", node), type)
    if source == type:
        return node
    if source.lanes != type.lanes:
        return expression(type, f"(({type})($0))", convert(scope, node, type.scalar))
    cast = f"({type})$0" if type.lanes == 1 else f"convert_{type}($0)"
    if source.is_float and not type.is_float:
        low, high = (source.literal(end) for end in (max(type.low, -1e6), min(type.high, 1e6)))
        bits = expression(source.unsigned, f"as_{source.unsigned}($0 == $0 ? $0 : {low})", node)
        if dice.chance(0.6):
            return convert(scope, bits, type)
        return expression(type, cast.replace("$0", f"fmin(fmax($0, {low}), {high})"), node)
    if not type.is_float and dice.chance(0.08):
        return expression(type, f"convert_{type}_sat($0)", node)
    return expression(type, cast, node)


def digest(node):
    """A uint that depends on every bit of a variable."""
    type = node.type
    if type.lanes > 1:
        lanes = [Node(f"$0.s{name}", (node,), type=type.scalar) for name in LANE_NAMES]
        terms = [f"{2 * k + 1} * ${k}" for k in range(type.lanes)]
        return expression(UINT, f"({' + '.join(terms)})", *map(digest, lanes[: type.lanes]))
    bits = f"as_{type.unsigned}($0 == $0 ? $0 : 1)" if type.is_float else "$0"
    return expression(
        UINT, f"(uint)((ulong){bits} % 4294967291u)" if type.bits == 64 else f"(uint){bits}", node
    )


def guarded_load(scope, uniform):
    """A load whose address is wild, or just outside its buffer, for the work-items that skip it."""
    dice = scope.dice
    array = dice.choice([each for each in scope.plan.inputs if isinstance(each, Array)])
    name, length, other = array.name, array.length, literal(scope, array.type)
    index = any_index(scope, uniform or dice.chance(0.2))
    if dice.chance(0.4):
        index = combine(index, "+", constant(length - dice.randint(1, 70)))
    elif dice.chance(0.6):
        index = combine(index, "-", constant(dice.randint(1, 70)))
    test = f"$0 < {length}" if index.type.kind == "u" else f"$0 >= 0 && $0 < {length}"
    if not uniform and dice.chance(0.2):
        test = f"((ulong)$0 | (g & 1)) < {length}"
    return expression(array.type, f"({array.type})({test} ? {name}[$0] : $1)", index, other)


def adjacent_loads(scope, uniform):
    """Neighbouring elements or fields, which a vectoriser may fetch together."""
    dice = scope.dice
    memory = dice.choice(scope.plan.inputs)
    if isinstance(memory, Records):
        element = memory.element(scope, uniform)
        count = len(memory.record.fields)
        loads = [memory.member(scope, element, number, uniform) for number in range(count)]
    else:
        count = dice.pick(2, 2, 3, 3, 4, 5, 8)
        base = index_below(scope, memory.length // count, uniform)
        template = f"{memory.name}[$0 * {dice.pick(count, count, 1)} + %d]"
        loads = [Node(template % k, (base,), type=memory.type) for k in range(count)]
    loads = dice.sample(loads, dice.randint(2, min(count, 4)))
    terms = " + ".join(f"{2 * k + 1} * ${k}" for k in range(len(loads)))
    return expression(UINT, f"({terms})", *(convert(scope, load, UINT) for load in loads))


def vector_load(scope, lanes, uniform):
    dice = scope.dice
    if dice.chance(0.4) and (place := find_place(scope, uniform, run=lanes)):
        return expression(place.type.times(lanes), f"vload{lanes}(0, &$0)", place)
    array = dice.choice([each for each in scope.plan.inputs if isinstance(each, Array)])
    type = array.type.times(lanes)
    index = index_below(scope, array.length * array.type.size // type.size, uniform)
    template = dice.pick(
        f"vload{lanes}($0, {array.name})", f"(({array.space} {type} *){array.name})[$0]"
    )
    return expression(type, template, index)


def load(scope, type, uniform):
    if type.lanes > 1 and scope.dice.chance(0.8):
        return vector_load(scope, type.lanes, uniform)
    shape = scope.dice.weighted({"plain": 7, "guarded": 2, "adjacent": 1})
    if shape == "plain" or scope.phase:
        place = find_place(scope, uniform)
        return expression(place.type, "$0", place)
    return (guarded_load if shape == "guarded" else adjacent_loads)(scope, uniform)


def leaf(scope, type, uniform):
    dice = scope.dice
    variables = [each for each in scope.function.variables if each.uniform or not uniform]
    kind = dice.weighted({"variable": 9 * bool(variables), "load": 5, "index": 3, "literal": 1})
    if kind == "variable":
        alike = [each for each in variables if each.type == type]
        variable = dice.choice(alike if alike and dice.chance(0.7) else variables)
        node = expression(variable.type, variable.name)
        if variable.type.lanes > 1 and type.lanes == 1 and dice.chance(0.3):
            lane = index_below(scope, variable.type.lanes, uniform)
            node = expression(variable.type.scalar, f"{variable.name}[$0]", Node("$0", (lane,)))
    elif kind == "load":
        node = load(scope, type, uniform)
    elif kind == "index":
        node = free_index(scope, uniform, dice.pick(0, 0, 1))
    else:
        node = literal(scope, type)
    return convert(scope, node, type)


def wrapping(type, symbol):
    """An operator's template that neither overflows nor changes the type."""
    if type.kind == "u" and (type.bits >= 32 or type.lanes > 1):
        return f"($0 {symbol} $1)"
    if type.lanes > 1:
        return f"as_{type}(as_{type.unsigned}($0) {symbol} as_{type.unsigned}($1))"
    return f"({type})(({'ulong' if type.bits == 64 else 'uint'})$0 {symbol} $1)"


def integer_template(scope, type):
    dice = scope.dice
    kind = dice.weighted({"wrapping": 9, "bits": 3, "shift": 3, "divide": 3, "function": 2})
    if kind == "wrapping":
        return wrapping(type, dice.pick("+", "+", "-", "*"))
    if kind == "function":
        return dice.pick(
            *(f"{name}($0, $1)" for name in INTEGER_FUNCTIONS),
            *("clz($0)", "popcount($0)", "bitselect($0, $1, $2)", "select($0, $1, $2)"),
            f"as_{type}(abs_diff($0, $1))",
        )
    if kind == "bits":
        template = dice.pick("($0 ^ $1)", "($0 ^ $1)", "($0 | $1)", "($0 & $1)", "(~$0)")
    elif kind == "shift":
        count = type.literal(dice.randrange(1, type.bits))
        template = dice.pick("($0 >> $1)", f"($0 >> {count})", wrapping(type, "<<"))
    else:
        symbol, one = dice.pick("/", "%"), type.literal(1)
        options = [
            f"($0 {symbol} {type.literal(dice.pick(2, 3, 7, 10, 16, 127))})",
            f"($0 {symbol} ($1 & {type.literal(dice.pick(14, type.high))} | {one}))",
        ]
        if type.lanes == 1:  # Those that skip these divisions would trap.
            options += [f"($1 > 0 ? $0 {symbol} $1 : $0)", f"($1 & 3 ? $0 {symbol} ($1 & 3) : $0)"]
            options += [f"($1 < -1 ? $0 {symbol} $1 : $0)"] * (type.kind == "i")
        template = dice.choice(options)
    return f"({type}){template}" if type.lanes == 1 and type.bits < 32 else template


def reinterpreted(scope, type, uniform, depth):
    """as_type, from an integer type of the same size."""
    if type.is_float:  # Without the exponent's top bit, it is finite.
        mask = type.unsigned.literal(type.unsigned.high ^ 1 << type.bits - 2)
        bits = value(scope, type.unsigned, uniform, depth)
        # With its next three bits set, it is far from the denormals.
        lift = f" | {type.unsigned.literal(7 << type.bits - 5)}" * (NO_DENORMALS in os.environ)
        return expression(type, f"as_{type}($0 & {mask}{lift})", bits)
    sources = [each.times(lanes) for each in INTEGERS for lanes in (1, 2, 4, 8)]
    sources = [each for each in sources if each.size == type.size and type.lanes != 3]
    source = scope.dice.choice(sources or [type.unsigned])
    return expression(type, f"as_{type}($0)", value(scope, source, uniform, depth))


def assembled(scope, type, uniform, depth):
    """A vector from parts, or from a comparison or a shuffle."""
    dice = scope.dice
    if dice.chance(0.3):
        left, right = (value(scope, type, uniform, depth) for _ in range(2))
        test = f"$0 {dice.choice(COMPARISONS)} $1"
        template = f"({test} ? $0 : $1)" if type.is_float else f"as_{type}({test})"
        return expression(type, template, left, right)
    if type.lanes in (2, 4) and dice.chance(0.2):
        parts = (value(scope, each, uniform, depth) for each in (type, type.unsigned))
        return expression(type, "shuffle($0, $1)", *parts)
    widths = {2: [1, 1], 3: dice.pick([1, 1, 1], [2, 1]), 4: dice.pick([1] * 4, [1, 3], [2, 2])}
    widths = widths.get(type.lanes, [type.lanes // 2] * 2)
    parts = [value(scope, type.times(lanes), uniform, 0) for lanes in widths]
    return expression(type, f"(({type})($0))", listed(parts))


def value(scope, type, uniform=False, depth=None):
    dice = scope.dice
    if depth is None:
        depth = dice.pick(0, 1, 1, 1, 2)
    uniform = uniform or dice.chance(0.12)
    if depth == 0:
        return leaf(scope, type, uniform)
    depth -= 1
    kinds = {"operator": 12, "choice": 2, "convert": 2, "as": 0.7, "parts": 4 * (type.lanes > 1)}
    kind = dice.weighted(kinds)
    if kind == "convert":
        return convert(scope, value(scope, dice.choice(scope.plan.types), uniform, depth), type)
    if kind == "as":
        return reinterpreted(scope, type, uniform, depth)
    if kind == "parts":
        return assembled(scope, type, uniform, depth)
    if kind == "choice":
        arms = [value(scope, type, uniform, depth) for _ in range(2)]
        template = f"({type})($2 ? $0 : $1)" if type.bits < 32 else "($2 ? $0 : $1)"
        return expression(type, f"({template})", *arms, condition(scope, uniform, 0))
    if type.is_float:
        template = dice.choice(FLOAT_TEMPLATES + DOUBLE_TEMPLATES * (type.bits == 64))
    else:
        template = integer_template(scope, type)
    count = sum(f"${number}" in template for number in range(3))
    operands = [value(scope, type, uniform, depth if k == 0 else 0) for k in range(count)]
    return expression(type, template, *operands)


def condition(scope, uniform=False, depth=1, lean=True):
    """Mostly a test that goes both ways; one that cannot is mostly `lean`."""
    dice = scope.dice
    flags = [each.name for each in scope.function.flags if each.uniform or not uniform]
    kinds = {"range": 6, "bits": 5, "compare": 3, "logic": 3 * depth, "flag": 5 * bool(flags)}
    kind = dice.weighted(kinds)
    lean = lean == dice.chance(0.8)
    if kind == "logic":
        sides = [condition(scope, uniform or dice.chance(0.3), 0, lean) for _ in range(2)]
        template = dice.pick("($0 && $1)", "($0 || $1)", "($0 != $1)", "($0 & $1)")
        node = expression(INT, template, *sides)
    elif kind == "flag":
        node = expression(INT, f"({dice.pick('', '!')}{dice.choice(flags)})")
    elif kind == "range":
        index = free_index(scope, uniform, dice.pick(0, 0, 1))
        edge = Node(index.type.literal(dice.randint(index.low, min(index.high, index.low + 600))))
        if index.low == index.high:
            symbol = dice.pick("<=", ">=", "==") if lean else dice.pick("<", ">", "!=")
        else:
            symbol = dice.choice(COMPARISONS)
            edge = atom(scope, uniform=True) if dice.chance(0.2) else edge
        node = expression(INT, f"($0 {symbol} $1)", Node("$0", (index,)), Node("$0", (edge,)))
    elif kind == "bits":
        bits = value(scope, UINT, uniform, dice.pick(0, 0, 1))
        if not uniform and dice.chance(0.4):
            bits = expression(UINT, "(h >> 2)")
        test = f"(($0 & {dice.pick(1, 2, 3, 4, 5, 7, 16, 63)}) {'!=' if lean else '=='} 0)"
        node = expression(INT, test, bits)
    else:
        type = dice.choice(scope.plan.types)
        test = f"($0 {dice.choice(COMPARISONS)} $1)"
        test = dice.pick("any", "all") + test if type.lanes > 1 else test
        node = expression(INT, test, *(value(scope, type, uniform, 0) for _ in range(2)))
    node.simpler.insert(0, Node("0", type=INT))
    return node


def random_types(dice):
    """The few types that one kernel dwells on."""
    scalars = [dice.choice([*INTEGERS, INT, UINT, FLOAT, FLOAT, DOUBLE]) for _ in range(2)]
    types = [UINT, *scalars]
    if dice.chance(0.35):
        lanes = dice.choices(VECTOR_WIDTHS, (4, 4, 6, 2, 1))[0]
        types += [Type(each.kind, each.bits, lanes) for each in scalars[: dice.pick(1, 2)]]
    return types
