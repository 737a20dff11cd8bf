"""Statements. Each maker takes a scope and gives a node, or None where it does not apply."""

from dataclasses import replace

from .cl_types import INT, LONG, SHORT, UCHAR, UINT, ULONG
from .expressions import LANE_NAMES, condition, convert, digest, value, wrapping
from .indices import any_index, combine, confine, constant, index_below
from .memory import Access, Array, Pointer, Records, find_place, listed
from .scope import Function, Variable
from .tree import Node, block, expression, sequence, statement

MAX_REPEATS = 150
MAX_DEPTH = 4
FULL_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"

# Each family commutes within itself, and has 16 counters of its own. The tickets come after them.
ATOMIC_FAMILIES = (("add", "sub", "inc", "dec"), ("xor",), ("max",), ("min",), ("or",), ("and",))
TICKETS = 16 * len(ATOMIC_FAMILIES)
COUNTERS = TICKETS + 16

# A roaming pointer starts this far from either end of its buffer, and moves less than that.
ROAMING_MARGIN = 30_000
POINTER_WINDOW = 4
STRIDE = 9  # The argument `pitch`: at least the slots that a work-item owns.


def mix(node):
    """Fold a uint into the function's running hash."""
    return statement("h = h * 31 + $0;", node)


def mark(scope):
    return mix(Node(f"{scope.dice.randint(1, 99)}u"))


def observe(scope):
    return mix(convert(scope, value(scope, scope.dice.choice(scope.plan.types)), UINT))


def assign(scope):
    dice = scope.dice
    variables = [v for v in scope.function.variables[1:] if scope.convergent or not v.uniform]
    if not variables:
        return None
    variable = dice.choice(variables)
    name, type = variable.name, variable.type
    if type.lanes > 1 and dice.chance(0.15):
        lane = index_below(scope, type.lanes, variable.uniform)
        return statement(f"{name}[$0] = $1;", lane, value(scope, type.scalar, variable.uniform))
    if type.lanes > 1 and dice.chance(0.3):
        lanes = dice.sample(LANE_NAMES[: type.lanes], dice.pick(1, 2))
        name, type = f"{name}.s{''.join(lanes)}", type.times(len(lanes))
    # A uniform value stored under a divergent branch does not stay uniform.
    new = value(scope, type, variable.uniform or dice.chance(0.25))
    if dice.chance(0.5):
        template = "($0 + $1)" if type.is_float else wrapping(type, dice.pick("+", "+", "-", "^"))
        new = expression(type, template, Node(name, type=type), new)
    return statement(f"{name} = $0;", new)


def set_flag(scope):
    flags = [each for each in scope.function.flags if scope.convergent or not each.uniform]
    if not flags:
        return None
    dice, flag = scope.dice, scope.dice.choice(flags)
    test = dice.pick(Node("true"), Node("false"), *[condition(scope, flag.uniform)] * 3)
    return statement(f"{flag.name} {dice.pick('=', '=', '^=', '|=')} $0;", test)


def move_cursor(scope):
    if not scope.function.cursors:
        return None
    cursor = scope.dice.choice(scope.function.cursors)
    index = confine(scope, any_index(scope), cursor.bounds[1] + 1)
    return statement(f"{cursor.name} = $0;", index)


def store(scope):
    dice = scope.dice
    run = dice.pick(1, 1, 1, 1, 1, 2, 3, 4, 8)
    place = find_place(scope, write=True, run=run)
    if not place:
        return None
    type = place.type
    if run > 1 and dice.chance(0.5):
        return statement(f"vstore{run}($1, 0, &$0);", place, value(scope, type.times(run)))
    if run > 1:
        offsets = dice.sample(range(run), dice.randint(2, min(run, 4)))
        # The pointer is taken once, since the stores may change what its index depends on.
        pointer = scope.plan.fresh("at")
        stores = [statement(f"{pointer}[{k}] = $0;", value(scope, type, depth=0)) for k in offsets]
        start = f"{place.space} {type} *{pointer} = &$0;".strip()
        return statement(f"{{\n{start}\n$1}}", place, sequence(stores))
    operator = dice.pick("=", "=", "+=" if type.kind != "i" else "^=")
    return statement(f"$0 {operator} $1;", place, value(scope, type))


def store_through_choice(scope):
    """Takes the addresses of variables, and picks one at run time."""
    dice = scope.dice
    variables = [each for each in scope.function.variables if not each.uniform]
    first = dice.choice(variables)
    others = [each for each in variables if each.type == first.type and each is not first]
    if not others:
        return None
    template = f"*($0 ? &{first.name} : &{dice.choice(others).name}) = $1;"
    return statement(template, condition(scope), value(scope, first.type))


def copy_record(scope):
    dice = scope.dice
    mine = [each for each in scope.function.memories if isinstance(each, Records)]
    if not mine:
        return None
    target = dice.choice(mine)
    sources = [each for each in mine + scope.plan.inputs if isinstance(each, Records)]
    source = dice.choice([each for each in sources if each.record == target.record])
    return statement("$0 = $1;", target.element(scope), source.element(scope))


def pointer_target(scope, pointer):
    def start():
        target = scope.dice.choice(pointer.targets)
        margin = ROAMING_MARGIN if target.space else 0
        index = index_below(scope, target.length - 2 * margin - pointer.length + 1)
        return Node(f"{target.name} + {margin} + $0", (index,))

    form = scope.dice.weighted({"plain": 4, "choice": 4, "table": 1, "integer": 1})
    type = f"{pointer.space} {pointer.type} *".strip()
    if form == "plain":
        return start()
    if form == "table":
        return Node(f"({type}[]){{$1, $2}}[$0]", (index_below(scope, 2), start(), start()))
    if form == "integer":
        return Node(f"({type})((size_t)($0) ^ (size_t)(pitch - {STRIDE}))", (start(),))
    return Node("$0 ? $1 : $2", (condition(scope), start(), start()))


def move_pointer(scope):
    dice, plan = scope.dice, scope.plan
    pointers = [each for each in scope.function.memories if isinstance(each, Pointer)]
    if not pointers:
        return None
    pointer = dice.choice(pointers)
    reach = min(plan.drift_left // scope.repeats, 200)
    if not pointer.space or reach < 2 or dice.chance(0.25):
        return statement(f"{pointer.name} = $0;", pointer_target(scope, pointer))
    step = index_below(scope, dice.pick(2, reach), dice.chance(0.7))
    plan.drift_left -= step.high * scope.repeats
    loaded = digest(Node(f"{pointer.name}[0]", type=pointer.type))
    return block(
        [statement(f"{pointer.name} {dice.pick('+=', '+=', '-=')} $0;", step), mix(loaded)]
    )


def private_arrays(scope):
    return [memory for memory in scope.function.memories if type(memory) is Array]


def walk_array(scope):
    """A pointer that steps through a private array."""
    arrays = private_arrays(scope)
    if not arrays:
        return None
    array, walker = scope.dice.choice(arrays), scope.plan.fresh("walk")
    ends = [index_below(scope, array.length + 1) for _ in range(2)]
    body = [
        mix(digest(Node(f"{walker}[0]", type=array.type))),
        statement(f"*{walker} = $0;", value(scope, array.type, depth=0)),
    ]
    header = f"{array.type} *{walker} = {array.name} + $0; {walker} < {array.name} + $1; {walker}++"
    return statement(f"for ({header}) {{\n$2}}", *ends, block(body))


def atomic_call(name, place, operand):
    if name in ("inc", "dec"):
        return Node(f"atomic_{name}(&$0)", (place,))
    return Node(f"atomic_{name}(&$0, $1)", (place, operand))


def atomic(scope):
    dice = scope.dice
    for memory in scope.plan.shared:
        access = memory.access(scope)
        if memory.type not in (INT, UINT):
            continue
        if access.atomic:
            place = memory.address(scope, None)
            return statement("$0;", atomic_call(access.atomic, place, value(scope, memory.type)))
        if access.write and dice.chance(0.2):  # No one else is there, so the old value is known.
            name = dice.pick("add", "xchg", "max", "inc", "xor")
            call = atomic_call(name, memory.address(scope, access.owner), value(scope, memory.type))
            return statement("h ^= $0;", call)
    index = index_below(scope, 8, dice.chance(0.5))
    if dice.chance(0.3):
        # In any order, the differences sum to the square of the total, if each ticket is right.
        return statement(
            f"{{\nuint gain = $1, ticket = atomic_add(&counters[{TICKETS} + $0], gain);\n"
            f"atomic_add(&counters[{TICKETS + 8}], (2 * ticket + gain) * gain);\n}}",
            index,
            value(scope, UINT),
        )
    family = dice.pick(0, 0, dice.randrange(len(ATOMIC_FAMILIES)))
    place = Node(f"counters[{16 * family} + $0]", (index,))
    name = dice.choice(ATOMIC_FAMILIES[family])
    return statement("$0;", atomic_call(name, place, value(scope, UINT)))


def branch_scope(scope):
    """Whether a branch is uniform, and the scope of its arms."""
    uniform = scope.dice.chance(0.6 if scope.convergent and scope.plan.barriers else 0.35)
    return uniform, scope.inner(convergent=scope.convergent and uniform)


def if_else(scope):
    uniform, inner = branch_scope(scope)
    test = condition(scope, uniform)
    arms = [statements(inner) for _ in range(scope.dice.pick(1, 2))]
    template = "if ($0) {\n$1}" + " else {\n$2}" * (len(arms) - 1)
    return statement(template, test, *arms, bodies=arms)


def with_jumps(scope, *jumps):
    hidden = {jump.keyword for jump in jumps} - {""}
    kept = [jump for jump in scope.jumps if jump.keyword not in hidden]
    return replace(scope, jumps=(*kept, *jumps))


def switch(scope):
    dice = scope.dice
    uniform, inner = branch_scope(scope)
    selector = index_below(scope, dice.pick(3, 4, 7), uniform)
    inner = with_jumps(inner, scope.jump("$0break;", not inner.convergent, keyword="break"))
    labels = [f"case {number}" for number in dice.sample(range(5), dice.pick(2, 2, 3, 4))]
    if dice.chance(0.6):
        labels[dice.randrange(len(labels))] = "default"
    arms = [statements(inner, dice.pick(1, 1, 2)) for _ in labels]
    cases = "".join(
        f"{label}:;\n${number + 1}" + "break;\n" * dice.chance(0.7)
        for number, label in enumerate(labels)
    )
    return statement(f"switch ($0) {{\n{cases}}}", selector, *arms, bodies=arms, binds_break=True)


def new_counter(scope, high, uniform, types=(INT, INT, INT, UINT, UINT, ULONG, LONG, SHORT, UCHAR)):
    type = scope.dice.choice([each for each in types if high <= each.high])
    counter = Variable(scope.plan.fresh("i"), type, uniform, (0, high))
    scope.function.declare(counter.name, f"{type} {counter.name} = 0;")
    scope.function.counters.append(counter)
    return counter.name


def trips_allowed(scope):
    trips = min(scope.dice.pick(2, 3, 4, 5, 9), MAX_REPEATS // scope.repeats)
    return trips if trips > 1 else None


def loop(scope):
    dice = scope.dice
    if not (trips := trips_allowed(scope)):
        return None
    uniform, inner = branch_scope(scope)
    if scope.plan.barriers and dice.chance(0.2):  # Uniform bounds, but divergent exits.
        inner = replace(inner, convergent=False)
    uniform = uniform or dice.chance(0.3)
    step = dice.pick(1, 1, 1, 2, 3, 64)
    end = index_below(scope, trips * step + 1, uniform)
    if end.high < 2 * step:
        end = combine(constant(trips * step), "-", end)
    start = index_below(scope, step + 1, uniform) if dice.chance(0.3) else Node("0")
    i = new_counter(scope, (trips + 1) * step, inner.convergent)
    inner = with_jumps(
        replace(inner, repeats=scope.repeats * trips),
        scope.jump("$0break;", not inner.convergent, keyword="break"),
        scope.jump("$0continue;", not inner.convergent, keyword="continue"),
    )
    body = statements(inner)
    if dice.chance(0.4):
        leave = take_jump(inner, dice.choice(inner.jumps[-2:]), False, dice.pick(0, 1))
        body = block([body, leave, statements(inner, 1)])
    if inner.convergent and dice.chance(0.3):  # Past the last barrier, anyone may skip the rest.
        tail = with_jumps(inner, scope.jump("$0continue;", True, keyword="continue"))
        body = block([body, statements(replace(tail, convergent=False))])
    # Its last value differs between work-items.
    after = mix(Node(f"(uint){i}")) if not inner.convergent and dice.chance(0.5) else Node("")
    templates = [
        *[f"for ({i} = $0; {i} < $1; {i} += {step}) {{\n$2}}"] * 3,
        f"for ({i} = $1; {i} >= {step}; {i} -= {step}) {{\n$2}}",
        f"{i} = $0;\nwhile ({i} < $1 && $3) {{\n{i} += {step};\n$2}}",
        f"{i} = 0;\ndo {{\n$2}} while (({i} += {step}) < {trips * step} && $3);",
    ]
    template = dice.choice(templates)
    test = condition(scope, uniform, 0) if "$3" in template else Node("")
    return block(
        [statement(template, start, end, body, test, bodies=[body], binds_break=True), after]
    )


def uneven_loop(scope):
    """Work-items leave at different rounds, but all of them take part in the first few."""
    if not (scope.convergent and scope.plan.barriers and (trips := trips_allowed(scope))):
        return None
    common = scope.dice.randint(1, trips - 1)
    extra = index_below(scope, trips - common + 1)
    i = new_counter(scope, trips, False)
    inner = scope.inner(jumps=(), repeats=scope.repeats * trips)
    return statement(
        f"for ({i} = 0; {i} < {common} + $0; {i}++) {{\n$1if ({i} < {common}) {{\n$2$3}}\n}}",
        extra,
        statements(replace(inner, convergent=False), 1),
        statements(inner),
        barrier(inner),
    )


def goto_web(scope):
    """Labelled blocks that jump among each other: irreducible, more often than not."""
    dice = scope.dice
    if not (trips := trips_allowed(scope)):
        return None
    uniform, inner = branch_scope(scope)
    fuel = new_counter(scope, trips - 1, inner.convergent, (INT, UINT))
    labels = [scope.plan.fresh("label") for _ in range(dice.pick(2, 3, 3, 4))]
    inner = replace(inner, repeats=scope.repeats * trips)

    def jumps_from(position):
        backward = dict(template=f"$0{fuel}++;\ngoto %s;", condition=f"{fuel} < {trips - 1} && ")
        forward = dict(template="$0goto %s;", condition="")
        for number, label in enumerate(labels):
            form = backward if number <= position else forward
            yield scope.jump(
                form["template"] % label, not inner.convergent, condition=form["condition"]
            )

    def leave(position):
        jump = dice.choice(list(jumps_from(position)))
        return take_jump(inner, jump, uniform or dice.chance(0.2), 0)

    parts = [Node(f"{fuel} = 0;\n"), leave(-1)]
    for position, label in enumerate(labels):
        body = statements(with_jumps(inner, *jumps_from(position)), 1)
        parts += [Node(f"{label}:;\n"), body, leave(position)]
    return statement("{\n$0}", sequence(parts))


def take_jump(scope, jump, uniform, length):
    changes_phase = jump.phase is not scope.phase
    uniform = uniform or changes_phase or not jump.may_diverge
    test = condition(scope, uniform, lean="goto" in jump.template)
    before = statements(scope.inner(convergent=scope.convergent and uniform, jumps=()), length)
    template = jump.template.replace("$0", "$0" + (FULL_BARRIER + "\n") * changes_phase)
    return statement(f"if ({jump.condition}$1) {{\n{template}\n}}", before, test)


def jump_out(scope):
    dice = scope.dice
    allowed = [
        jump
        for jump in scope.jumps
        if scope.convergent or (jump.may_diverge and jump.phase is scope.phase)
    ]
    if not allowed:
        return None
    jump = dice.choice(allowed + allowed[1:] * 2)  # The first is `return`, which hides the rest.
    return take_jump(scope, jump, dice.chance(0.3), dice.pick(0, 0, 1))


def barrier(scope):
    if scope.convergent and scope.plan.barriers:
        return statement(scope.dice.pick(FULL_BARRIER, "barrier(CLK_LOCAL_MEM_FENCE);"))
    return None


def phase(scope):
    """Between two barriers, the rights to one shared memory change."""
    dice = scope.dice
    if not (scope.convergent and scope.plan.barriers):
        return None
    memory = dice.choice(scope.plan.shared + scope.plan.shared[1:] * 2)
    rank, peers = memory.rank, memory.peers

    def under(access, **changes):
        return scope.inner(phase={**scope.phase, memory: access}, **changes)

    def use(inner, write):
        place = memory.place(inner, False, write, 1)
        if write:
            return statement("$0 = $1;", place, value(inner, place.type))
        return mix(digest(place))

    kinds = {"read": 5, "swap": 2, "solo": 2, "atomic": 4 * (memory.type in (INT, UINT))}
    kind = dice.weighted(kinds)
    if kind == "read":
        inner = under(Access(write=False))
        body = block([use(inner, False), statements(inner)])
    elif kind == "swap":
        other = dice.pick(f"({peers - 1} - {rank})", f"(({rank} + {dice.randint(1, 9)}) % {peers})")
        inner = under(Access(memory.peer.format(rank=other)))
        body = block([use(inner, False), use(inner, True), statements(inner, 1)])
    elif kind == "solo":
        inner = under(Access(), convergent=False, jumps=())
        work = block([use(inner, False), use(inner, True), statements(inner, 1)])
        body = Node(f"if ({rank} == {dice.pick(0, peers - 1, peers // 2)}) {{\n$0}}\n", (work,))
    else:
        name = dice.pick("add", "add", "inc", "xor", "max", "min", "or")
        inner = under(Access(read=False, write=False, atomic=name))
        call = atomic_call(name, memory.address(inner, None), value(inner, memory.type))
        body = block([statement("$0;", call), statements(inner, 1)])
    before = use(scope, True) if memory.access(scope).write else Node("")
    return block([before, statement(f"{memory.fence}\n$0{memory.fence}", body)])


def tree_reduction(scope):
    if not (scope.convergent and scope.plan.barriers) or scope.repeats > 20:
        return None
    memory = scope.dice.choice(scope.plan.shared)
    name, rank, peers, span = memory.names[0], memory.rank, memory.peers, scope.plan.fresh("span")
    mine, other = (
        memory.at(name, memory.peer.format(rank=each), "0") for each in (rank, f"({rank} + {span})")
    )
    first = 1 << max(peers - 1, 1).bit_length() - 1
    return statement(
        f"{memory.fence}\nfor (int {span} = {first}; {span} > 0; {span} >>= 1) {{\n"
        f"if ({rank} < {span} && {rank} + {span} < {peers})\n"
        f"  {mine} {'^=' if memory.type.kind == 'i' else '+='} {other};\n{memory.fence}\n}}"
    )


def call_helper(scope):
    """A helper is made for one call site, under that site's rules."""
    dice, plan = scope.dice, scope.plan
    calls = dice.pick(1, 1, 2)
    if scope.function.is_helper or scope.repeats * calls > MAX_REPEATS:
        return None
    arrays = private_arrays(scope)[:1]
    type = dice.choice(plan.types)
    function = Function(is_helper=True)
    function.variables = [
        Variable("h", UINT),
        Variable("given", type),
        Variable("even", UINT, True),
    ]
    function.memories = [replace(array, name="lent") for array in arrays]
    inner = replace(scope, function=function, repeats=scope.repeats * calls, depth=1)
    finish = "$0return h;"
    body = statements(replace(inner, jumps=(inner.jump(finish, not scope.convergent),)), 2)
    tail = statements(replace(inner, convergent=False, jumps=(inner.jump(finish, True),)), 1)
    result = mix(digest(Node("given", type=type)))

    name = plan.fresh(f"{plan.name}_helper")
    parameters = [f"{type} given", "uint even", *(f"{array.type} *lent" for array in arrays)]
    parameters += [f"{kind} {each}" for each, kind in plan.common_parameters.items()]
    prefix = dice.pick("", "static ", "__attribute__((noinline)) ")
    signature = f"{prefix}uint {name}(uint h, {', '.join(parameters)})"
    plan.helpers.append(
        (name, signature, function, sequence([body, tail, result, Node("return h;\n")]))
    )

    def call():
        passed = [value(scope, type, depth=0), value(scope, UINT, True, 0)]
        passed += map(Node, [*(array.name for array in arrays), *plan.common_parameters])
        return statement(f"h = {name}(h, $0);", listed(passed))

    return block([call() for _ in range(calls)])


# With their weights, before a kernel's plan skews them.
SIMPLE = {
    assign: 8,
    observe: 4,
    store: 6,
    set_flag: 5,
    move_cursor: 2,
    move_pointer: 5,
    copy_record: 2,
    store_through_choice: 0.5,
    walk_array: 1,
    atomic: 1.5,
    barrier: 4,
    tree_reduction: 0.7,
}
NESTING = {
    if_else: 8,
    loop: 8,
    jump_out: 7,
    phase: 8,
    switch: 2,
    goto_web: 2,
    call_helper: 1.5,
    uneven_loop: 0.7,
}


def random_statement(scope):
    plan = scope.plan
    plan.statements_left -= 1
    if plan.statements_left < 0:
        return mark(scope)
    may_nest = scope.depth < MAX_DEPTH and plan.statements_left > 1
    weights = {make: weight for make, weight in plan.weights.items() if may_nest or make in SIMPLE}
    while not (node := scope.dice.weighted(weights)(scope)):
        pass
    return node


def statements(scope, count=None):
    if count is None:
        count = scope.dice.pick(1, 2, 2, 3)
    count = min(count, max(scope.plan.statements_left, 1))
    nodes = [random_statement(scope) for _ in range(count)]
    if scope.plan.statements_left > 0 and scope.dice.chance(0.3):
        nodes.insert(scope.dice.randint(0, count), mark(scope))
    return block(nodes)
