"""What the generator knows at one point of a kernel."""

import itertools
import random
from dataclasses import dataclass, field, replace

from .cl_types import Type
from .tree import Node, mentions


class Dice(random.Random):
    def chance(self, probability):
        return self.random() < probability

    def pick(self, *options):
        return self.choice(options)

    def weighted(self, weights):
        return self.choices(list(weights), list(weights.values()))[0]


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type
    uniform: bool = False  # The same for a whole group, whatever the compiler can prove.
    bounds: tuple[int, int] | None = None  # Holds from its declaration on.


@dataclass(frozen=True)
class Jump:
    template: str  # $0 is what runs just before it.
    phase: dict  # The phase at its target.
    may_diverge: bool  # Part of a group may take it, since it skips or repeats no barrier.
    keyword: str = ""  # Set for break and continue, which an inner loop hides.
    condition: str = ""


@dataclass
class Plan:
    """The choices that hold for a whole kernel. Each uses only a few features, but heavily."""

    dice: Dice
    name: str
    types: list[Type]
    barriers: bool
    group_items: int = 1
    weights: dict = field(default_factory=dict)  # Of the kinds of statement.
    statements_left: int = 0
    drift_left: int = 0  # How far the roaming pointers may still move, in elements.
    ids: list[Variable] = field(default_factory=list)  # Every function can compute these.
    id_declarations: list = field(default_factory=list)
    inputs: list = field(default_factory=list)
    shared: list = field(default_factory=list)
    record: object = None  # The kernel's struct or union, if it has one.
    common_parameters: dict = field(default_factory=dict)  # Name to type; helpers get them too.
    helpers: list = field(default_factory=list)
    numbers: itertools.count = field(default_factory=itertools.count)

    def fresh(self, prefix):
        return f"{prefix}{next(self.numbers)}"


@dataclass
class Function:
    """Everything is declared and initialised at the top, so any statement can be dropped."""

    declarations: list = field(default_factory=list)  # Of (name, node).
    variables: list[Variable] = field(default_factory=list)
    counters: list[Variable] = field(default_factory=list)
    cursors: list[Variable] = field(default_factory=list)  # Assignable, within their bounds.
    flags: list[Variable] = field(default_factory=list)  # Of type bool.
    memories: list = field(default_factory=list)
    is_helper: bool = False

    def declare(self, name, template, *children):
        self.declarations.append((name, Node(template + "\n", children)))


def with_declarations(declarations, text):
    """The text, after those declarations that it needs."""
    for name, node in reversed(declarations):
        if mentions(text, name):
            text = str(node) + text
    return text


@dataclass(frozen=True)
class Scope:
    plan: Plan
    function: Function
    convergent: bool = True  # All of a group gets here, or none of it.
    jumps: tuple[Jump, ...] = ()
    phase: dict = field(default_factory=dict)  # Who may touch what of each shared memory.
    repeats: int = 1  # The most times that one work-item can get here.
    depth: int = 0

    @property
    def dice(self):
        return self.plan.dice

    def inner(self, **changes):
        return replace(self, depth=self.depth + 1, **changes)

    def jump(self, template, may_diverge, **more):
        return Jump(template, self.phase, may_diverge or not self.plan.barriers, **more)
