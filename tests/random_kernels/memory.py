"""The memories of a kernel, and which accesses to them are in bounds and free of races.

Each has `place(scope, uniform, write, run)`: an lvalue that starts `run` adjacent elements which
this work-item may use here, or None.
"""

from dataclasses import dataclass

from .cl_types import UCHAR, Type
from .indices import any_index, index_below, shifted_into
from .tree import Node, sequence


@dataclass(eq=False)
class Place(Node):
    space: str = ""


def lvalue(type, template, *children, space=""):
    return Place(template, children, type=type, space=space)


@dataclass(eq=False)
class Array:
    """Private, or read-only."""

    name: str
    type: Type
    length: int
    space: str = ""  # Empty for private memory.

    def place(self, scope, uniform, write, run):
        if run > self.length or (write if self.space else uniform):
            return None
        length = self.length - run + 1
        if self.space and scope.dice.chance(0.2):
            index = any_index(scope, uniform)
            if index.low < 0 and shifted_into(scope, index, length) and -index.low < length:
                return lvalue(self.type, f"({self.name} + {-index.low})[$0]", index)
        return lvalue(self.type, f"{self.name}[$0]", index_below(scope, length, uniform))


@dataclass(eq=False)
class Pointer(Array):
    """A variable that always points at `length` elements of one of its targets."""

    targets: tuple[Array, ...] = ()

    def place(self, scope, uniform, write, run):
        return None if uniform else super().place(scope, uniform, write, run)


@dataclass(frozen=True)
class Record:
    """A struct or union of integer arrays."""

    name: str
    keyword: str
    fields: tuple[tuple[Type, int], ...]

    def __str__(self):
        fields = "".join(
            f"{type} f{number}{f'[{count}]' if count > 1 else ''}; "
            for number, (type, count) in enumerate(self.fields)
        )
        return f"typedef {self.keyword} {{ {fields}}} {self.name};\n"

    @property
    def size(self):
        end = 0
        for type, count in self.fields:
            start = end + -end % type.size if self.keyword == "struct" else 0
            end = max(end, start + type.size * count)
        return end + -end % max(type.size for type, _ in self.fields)


@dataclass(eq=False)
class Records:
    """An array of structs or unions."""

    name: str
    record: Record
    length: int
    read_only: bool = False

    def element(self, scope, uniform=False):
        return Node(f"{self.name}[$0]", (index_below(scope, self.length, uniform),))

    def member(self, scope, element, number, uniform=False):
        type, count = self.record.fields[number]
        if count == 1:
            return lvalue(type, f"$0.f{number}", element)
        return lvalue(type, f"$0.f{number}[$1]", element, index_below(scope, count, uniform))

    def place(self, scope, uniform, write, run):
        if run > 1 or (write if self.read_only else uniform):
            return None
        number = scope.dice.randrange(len(self.record.fields))
        return self.member(scope, self.element(scope, uniform), number, uniform)


@dataclass(frozen=True)
class Access:
    """A work-item's rights to a shared memory, from one barrier to the next."""

    owner: str | None = None  # It may use the slots of this work-item; None for those of all.
    read: bool = True
    write: bool = True
    atomic: str = ""  # The one function that all may apply anywhere.


@dataclass(eq=False)
class Shared:
    """Global or local memory, with a few slots for each work-item."""

    names: tuple[str, ...]  # These may or may not be aliases.
    type: Type
    space: str
    slots: int
    layout: str  # The index of an {owner}'s {slot}.
    me: str
    rank: str  # This work-item's number among the `peers` that barriers let it share with.
    peers: int
    peer: str  # The owner with a given {rank}.

    @property
    def fence(self):
        return f"barrier(CLK_{self.space.upper()}_MEM_FENCE);"

    def access(self, scope):
        return scope.phase.get(self, Access(self.me))

    def at(self, name, owner, slot):
        return f"{name}[{self.layout.format(owner=owner, slot=slot)}]"

    def address(self, scope, owner, uniform=False, run=1):
        dice = scope.dice
        children = [index_below(scope, self.slots - run + 1, uniform)]
        if owner is None:
            owner = self.peer.format(rank="$1")
            children.append(index_below(scope, self.peers, uniform))
        name = dice.choice(self.names)
        if len(self.names) > 1 and dice.chance(0.2):
            name = f"(${len(children)} & 1 ? {self.names[0]} : {self.names[1]})"
            children.append(any_index(scope, uniform))
        return lvalue(self.type, self.at(name, owner, "$0"), *children, space=self.space)

    def place(self, scope, uniform, write, run):
        access = self.access(scope)
        if not (access.write if write else access.read):
            return None
        if uniform and (access.write or self.space != "local"):
            return None
        if run > (self.slots if self.layout.endswith("+ {slot}") else 1):
            return None
        place = self.address(scope, access.owner, uniform, run)
        if run == 1 and not self.type.is_float and scope.dice.chance(0.08):
            byte = index_below(scope, self.type.size, uniform)
            return lvalue(UCHAR, f"(({self.space} uchar *)&$0)[$1]", place, byte)
        return place


def find_place(scope, uniform=False, write=False, run=1):
    plan = scope.plan
    # A phase is there to be used.
    memories = [*plan.inputs, *plan.shared, *scope.function.memories * 2, *list(scope.phase) * 6]
    scope.dice.shuffle(memories)
    for memory in memories:
        place = memory.place(scope, uniform, write, run)
        if place and (run == 1 or place.type.lanes == 1):
            return place
    return None


def listed(nodes):
    return sequence(nodes, ", ")
