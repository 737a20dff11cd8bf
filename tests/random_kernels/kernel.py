"""One whole kernel from a seed: its range, arguments, memories and body."""

import math
from dataclasses import replace

from . import statements as stmt
from .case import INPUT_BYTES, Case
from .cl_types import DOUBLE, FLOAT, INT, INTEGERS, UINT, ULONG
from .expressions import condition, digest, random_types, value
from .indices import index_below
from .memory import Array, Pointer, Record, Records, Shared, listed
from .scope import Dice, Function, Plan, Scope, Variable, with_declarations
from .tree import Node, block, indent, mentions, sequence, statement

ROWS = (1, 2, 3, 4, 5, 7, 8, 8, 13, 16, 16, 17, 24, 31, 32, 32, 33, 48, 63, 64, 64, 64, 65, 96)
LONG_ROWS = (100, 127, 128, 128, 129, 192, 200, 256, 256, 300)
MAX_GROUP_ITEMS = 400
MAX_ITEMS = 1600
# Each makes the ids cross a limit that a compiler might assume they stay below.
HUGE_OFFSETS = (2**30 - 9, 2**31 - 5, 2**32 - 7)


def random_range(dice):
    """Group size, global size and offset."""
    group, counts = [dice.choice(LONG_ROWS if dice.chance(0.25) else ROWS)], [dice.pick(1, 2, 3, 5)]
    for _ in range(dice.pick(0, 0, 0, 1, 1, 2)):
        group.append(min(dice.pick(1, 2, 3, 4, 8, 16), MAX_GROUP_ITEMS // math.prod(group)))
        room = MAX_ITEMS // (math.prod(group) * math.prod(counts))
        counts.append(max(1, min(dice.pick(1, 2, 3), room)))
    size = [items * count for items, count in zip(group, counts, strict=True)]
    offset = [dice.pick(0, 1, 5, 64, 250) if dice.chance(0.25) else 0 for _ in size]
    if dice.chance(0.04):
        offset[0] = dice.choice(HUGE_OFFSETS)
    return group, size, offset


class Kernel:
    def __init__(self, seed):
        self.dice = dice = Dice(seed)
        self.group, self.size, self.offset = random_range(dice)
        self.uses_groups = dice.chance(0.6)
        barriers = self.uses_groups and dice.chance(0.7)
        self.plan = Plan(dice, f"k{seed}", random_types(dice), barriers)
        self.function = Function(variables=[Variable("h", UINT)])
        self.scope = Scope(self.plan, self.function)
        self.parameters, self.arguments = [], []
        self.group_is_given = self.uses_groups or dice.chance(0.4)

        self.add_inputs()
        self.add_ids()
        self.guard = self.leading_guard() if not barriers and dice.chance(0.5) else "%s"
        self.add_variables()
        self.add_shared_memories()
        self.add_private_memories()
        self.body = self.make_body()

    def add_parameter(self, type, name, *argument, common=True):
        self.parameters.append(f"{type} {name}")
        self.arguments.append(list(argument))
        if common:
            self.plan.common_parameters[name] = type

    def add_number(self, name, type, number):
        self.add_parameter(type, name, "value", type.dtype, number)
        self.plan.ids.append(Variable(name, type, True, (number, number)))

    def add_inputs(self):
        dice, plan = self.dice, self.plan
        scalars = [each.scalar for each in plan.types]
        integers = [each for each in scalars if not each.is_float]
        arrays = [("a", dice.choice(integers), "global const", "bytes")]
        if FLOAT in scalars or DOUBLE in scalars:
            type = FLOAT if FLOAT in scalars else DOUBLE
            arrays.append(("b", type, "global const", type.dtype))
        else:
            arrays.append(("b", dice.pick(arrays[0][1], *INTEGERS[::3]), "global const", "bytes"))
        if dice.chance(0.25):
            arrays.append(("c", dice.choice(integers), "constant", "table"))
        for name, type, space, buffer in arrays:
            self.add_parameter(f"{space} {type} *", name, "input", buffer)
            plan.inputs.append(Array(name, type, INPUT_BYTES[buffer] // type.size, space))

        if dice.chance(0.35):
            fields = [
                (dice.choice(INTEGERS).times(dice.pick(1, 1, 1, 1, 2, 4)), dice.pick(1, 1, 2, 3, 5))
                for _ in range(dice.pick(2, 3, 4))
            ]
            keyword = dice.pick("struct", "struct", "union")
            plan.record = record = Record(f"{plan.name}_record", keyword, tuple(fields))
            self.add_parameter(f"global const {record.name} *", "records", "input", "bytes")
            length = INPUT_BYTES["bytes"] // record.size
            plan.inputs.append(Records("records", record, length, read_only=True))

    def add_id(self, name, type, text, low, high, uniform=False, weight=1):
        spelt = "size_t" if type == ULONG else type
        self.plan.id_declarations.append((name, Node(f"const {spelt} {name} = {text};\n")))
        self.plan.ids += [Variable(name, type, uniform, (low, high))] * weight

    def add_ids(self):
        """x, y and z count from zero. g and l are the linear global and local ids."""
        dice, plan = self.dice, self.plan
        type = dice.pick(INT, INT, UINT, ULONG)
        self.add_number("n", dice.pick(INT, UINT), dice.randint(self.size[0] // 2, self.size[0]))
        self.add_number("stride", INT, dice.pick(1, 1, 0, 2, 3, -1, -2, 17))
        self.add_number("pitch", dice.pick(INT, UINT, ULONG), stmt.STRIDE)

        def linear(names, sizes, query):
            text = names[len(sizes) - 1]
            for axis in reversed(range(len(sizes) - 1)):
                extent = dice.pick(sizes[axis], f"({type}){query}({axis})")
                text = f"({text}) * {extent} + {names[axis]}"
            return text

        for axis, (size, offset) in enumerate(zip(self.size, self.offset, strict=True)):
            text = f"get_global_id({axis})"
            if offset:
                self.add_id(f"id{axis}", ULONG, text, offset, offset + size - 1)
                text += f" - {dice.pick(offset, f'get_global_offset({axis})')}"
            self.add_id("xyz"[axis], type, text, 0, size - 1, weight=1 if axis else 5)
        self.add_id("width", type, "get_global_size(0)", self.size[0], self.size[0], True)
        items = math.prod(self.size)
        self.add_id("g", type, linear("xyz", self.size, "get_global_size"), 0, items - 1, weight=2)
        if not self.uses_groups:
            return

        names = ["lx", "ly", "lz"]
        for axis, size in enumerate(self.group):
            self.add_id(
                names[axis], type, f"get_local_id({axis})", 0, size - 1, weight=1 if axis else 3
            )
            last = self.size[axis] // size - 1
            self.add_id(f"group{axis}", type, f"get_group_id({axis})", 0, last, True)
        self.add_id("row", type, "get_local_size(0)", self.group[0], self.group[0], True)
        plan.group_items = math.prod(self.group)
        self.add_id("l", type, linear(names, self.group, "get_local_size"), 0, plan.group_items - 1)
        if plan.barriers and dice.chance(0.4):  # Uniform, though no compiler can know it.
            self.add_parameter("global const int *", "threes", "input", "threes")
            self.add_id("three", INT, "threes[l]", 3, 3, True, weight=3)

    def leading_guard(self):
        """`if (x < n)`, after which x may index memory that ends at n."""
        dice, ids = self.dice, self.plan.ids
        n = next(each.bounds[0] for each in ids if each.name == "n")
        ids[:] = [replace(v, bounds=(0, max(n - 1, 0))) if v.name == "x" else v for v in ids]
        test = "x < n"
        if len(self.size) > 1 and dice.chance(0.5):
            test += f" && y < {dice.randint(1, self.size[1])}"
        return dice.pick(f"if ({test}) {{\n%s}}\n", f"if (!({test}))\n  return;\n%s")

    def add_variables(self):
        dice, plan, function = self.dice, self.plan, self.function
        function.declare("h", f"uint h = {dice.pick('g', 'g', '1', 'n')};")
        kinds = [(type, False) for type in plan.types[1:]]
        kinds += [(dice.choice(plan.types), False), (dice.choice(plan.types[:3]), True)]
        for type, uniform in kinds:
            name = plan.fresh("u" if uniform else "v")
            initial = value(self.scope, type, uniform or dice.chance(0.3), 0)
            function.declare(name, f"{type} {name} = $0;", initial)
            function.variables.append(Variable(name, type, uniform))
        for _ in range(dice.pick(0, 0, 1, 2)):
            flag = Variable(plan.fresh("flag"), INT, dice.chance(0.25))
            initial = condition(self.scope, flag.uniform or dice.chance(0.3), 0)
            function.declare(flag.name, f"bool {flag.name} = $0;", initial)
            function.flags.append(flag)
        if dice.chance(0.5):
            cursor = Variable("j", dice.pick(INT, UINT, ULONG), bounds=(0, 1999))
            function.declare("j", f"{cursor.type} j = $0;", index_below(self.scope, 2000))
            function.cursors.append(cursor)

    def random_layout(self, owners):
        """Slots for each owner, their layout, and the elements that it spans."""
        dice = self.dice
        slots = dice.pick(1, 1, 2, 3, 4, 4, 8)
        owner = dice.pick(
            *["{owner}"] * 4, f"({owners - 1} - {{owner}})", f"(({{owner}} + 5) % {owners})"
        )
        layout, length = dice.pick(
            *[(f"{owner} * {slots} + {{slot}}", owners * slots)] * 2,
            (f"{{slot}} * {owners} + {owner}", owners * slots),
            (f"{owner} * pitch + {{slot}}", owners * stmt.STRIDE),
        )
        return slots, layout, length

    def add_shared_memories(self):
        dice, plan = self.dice, self.plan
        items = math.prod(self.size)
        type = dice.choice(plan.types).scalar
        slots, layout, length = self.random_layout(items)
        buffers = {"out": "out"} | dice.pick({}, {}, {"twin": "out"}, {"twin": "twin"})
        for name, buffer in buffers.items():
            self.add_parameter(f"global {type} *", name, "output", buffer, type.dtype, length)
        peers = ("g", "lx", self.group[0], "(g - lx + {rank})")
        plan.shared.append(Shared(tuple(buffers), type, "global", slots, layout, *peers))
        self.add_parameter("global uint *", "counters", "output", "counters", "u4", stmt.COUNTERS)
        self.add_parameter("global uint *", "hashes", "output", "hashes", "u4", items, common=False)

        self.local_declarations = []
        for _ in range(
            dice.pick(1, 1, 2) if plan.barriers else self.uses_groups and dice.pick(0, 1)
        ):
            name, type = plan.fresh("shared"), dice.choice(plan.types).scalar
            slots, layout, length = self.random_layout(plan.group_items)
            if length * type.size > 12_000:  # Two of them must fit the least local memory, 32 KiB.
                slots, layout, length = 1, "{owner} + {slot}", plan.group_items
            if dice.chance(0.3):
                self.add_parameter(f"local {type} *", name, "local", length * type.size)
            else:
                self.local_declarations.append((name, Node(f"local {type} {name}[{length}];\n")))
                plan.common_parameters[name] = f"local {type} *"
            memory = Shared(
                (name,), type, "local", slots, layout, "l", "l", plan.group_items, "{rank}"
            )
            plan.shared.append(memory)
            fill = (
                f"for (int k = 0; k < {slots}; k++)\n  {memory.at(name, 'l', 'k')} = h * 7 + l + k;"
            )
            self.function.declare(name, fill)

    def add_private_memories(self):
        dice, plan, function = self.dice, self.plan, self.function
        arrays, type = [], dice.choice(plan.types)
        for _ in range(dice.pick(0, 0, 1, 1, 2)):
            array = Array(plan.fresh("p"), type, dice.pick(2, 4, 5, 8, 8, 19))
            start = f"{type} {array.name}[{array.length}]"
            if dice.chance(0.5):
                parts = [value(self.scope, type, depth=0) for _ in range(2)]
                function.declare(array.name, f"{start} = {{$0}};", listed(parts))
            else:
                fill = (
                    f"for (int k = 0; k < {array.length}; k++)\n  {array.name}[k] = ({type.scalar})"
                )
                function.declare(
                    array.name, f"{start};\n{fill}({dice.pick('g + k', 'k * 5', 'k')});"
                )
            arrays.append(array)
        function.memories += arrays

        if record := plan.record:
            source = plan.inputs[-1]
            if dice.chance(0.3):
                self.add_parameter(record.name, "passed", "struct", record.size, common=False)
                function.memories.append(Records("(&passed)", record, 1))
            else:
                elements = [source.element(self.scope) for _ in range(dice.pick(1, 2, 3))]
                function.declare("mine", f"{record.name} mine[] = {{$0}};", listed(elements))
                function.memories.append(Records("mine", record, len(elements)))

        roaming = [each for each in plan.inputs[:2] if each.type == plan.inputs[0].type]
        for targets in (roaming, arrays):
            if targets and dice.chance(0.4):
                first, name = targets[0], plan.fresh("q")
                window = min(stmt.POINTER_WINDOW, *(each.length for each in targets))
                pointer = Pointer(name, first.type, window, first.space, tuple(targets))
                start = stmt.pointer_target(self.scope, pointer)
                function.declare(name, f"{first.space} {first.type} *{name} = $0;".strip(), start)
                function.memories.append(pointer)

    def observe_everything(self):
        function, scope = self.function, self.scope
        nodes = [
            stmt.mix(digest(Node(each.name, type=each.type)))
            for each in function.variables[1:] + function.flags + function.cursors
        ]

        def each_of(count, text, type):
            loop = f"for (int k = 0; k < {count}; k++)\n  h = h * 31 + $0;"
            nodes.append(statement(loop, digest(Node(text, type=type))))

        for memory in function.memories:
            if isinstance(memory, Records):
                for _ in range(2):
                    nodes.append(stmt.mix(digest(memory.place(scope, False, False, 1))))
            elif isinstance(memory, Pointer):
                nodes.append(stmt.mix(digest(Node(f"{memory.name}[0]", type=memory.type))))
            else:
                each_of(memory.length, f"{memory.name}[k]", memory.type)
        for memory in self.plan.shared[1:]:
            each_of(memory.slots, memory.at(memory.names[0], "l", "k"), memory.type)
        return block(nodes)

    def make_body(self):
        dice, plan = self.dice, self.plan
        plan.weights = {
            make: weight * dice.pick(0.1, 1, 1, 3)
            for make, weight in (stmt.SIMPLE | stmt.NESTING).items()
        }
        if plan.barriers:
            plan.weights |= {stmt.phase: 16, stmt.barrier: 8}
        plan.drift_left = stmt.ROAMING_MARGIN
        plan.statements_left = dice.pick(3, 6, 8, 10, 12, 16)
        finish = "$0hashes[g] = h;\nreturn;"
        scope = replace(self.scope, jumps=(self.scope.jump(finish, False),))
        parts = []
        while plan.statements_left > 0:
            parts.append(stmt.random_statement(scope))
        if plan.barriers and "barrier" not in str(sequence(parts)):
            parts.insert(dice.randint(0, len(parts)), stmt.phase(scope))
        if plan.barriers and dice.chance(0.3):  # Past the last barrier, anyone may return.
            plan.statements_left = 3
            tail = replace(scope, convergent=False, jumps=(scope.jump(finish, True),))
            parts += [stmt.jump_out(tail), stmt.statements(tail)]
        if dice.chance(0.5):
            place = plan.shared[0].place(scope, False, True, 1)
            parts.append(statement("$0 = $1;", place, value(scope, place.type, depth=1)))
        return sequence([*parts, self.observe_everything(), Node("hashes[g] = h;\n")])

    def roots(self):
        """Every tree that shrinking may simplify."""
        helpers = [body for *_, body in self.plan.helpers]
        return [self.body, *helpers, *(node for _, node in self.function.declarations)]

    def case(self):
        plan = self.plan

        def define(signature, function, body, guard="%s", more=()):
            text = guard % with_declarations(function.declarations, str(body))
            return f"{signature} {{\n{with_declarations([*more, *plan.id_declarations], text)}}}\n"

        signature = f"kernel void {plan.name}({', '.join(self.parameters)})"
        text = define(signature, self.function, self.body, self.guard, self.local_declarations)
        for name, *helper in plan.helpers:
            if mentions(text, name):
                text = define(*helper) + text
        launch = {
            "kernel": plan.name,
            "size": self.size,
            "group": self.group if self.group_is_given else None,
            "offset": self.offset,
            "arguments": self.arguments,
        }
        return Case(indent(str(plan.record or "") + text), launch)
