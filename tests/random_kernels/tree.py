"""Source text as a tree that can be shrunk.

Whatever keeps a construct safe (a bounds test, a mask, a pair of barriers) is part of its own
template, and a node lists the replacements that are safe for it. So a shrunk kernel is as valid as
the original.
"""

import re
from dataclasses import dataclass, field

from .cl_types import Type


@dataclass(eq=False)
class Node:
    template: str  # $0, $1 and so on stand for the children.
    children: tuple = ()
    simpler: list = field(default_factory=list)
    type: Type | None = None
    binds_break: bool = False
    replacement: "Node | None" = None

    def __str__(self):
        if self.replacement:
            return str(self.replacement)
        texts = [str(child) for child in self.children]
        return re.sub(r"\$(\d+)", lambda match: texts[int(match[1])], self.template)


def expression(type, template, *children):
    alike = [child for child in children if child.type == type]
    return Node(template, children, [Node(type.literal(1), type=type), *alike], type)


def statement(template, *children, bodies=(), binds_break=False):
    """It may be dropped, or replaced by one of `bodies`."""
    return Node(template + "\n", children, [Node(""), *bodies], binds_break=binds_break)


def sequence(nodes, separator=""):
    return Node(separator.join(f"${index}" for index in range(len(nodes))), tuple(nodes))


def block(statements):
    node = sequence(statements)
    node.simpler = [Node("")]
    return node


def shrink(roots, still_fails):
    """Simplify the trees in place, from the top down, for as long as `still_fails()` says so."""

    def simplify(node):
        for candidate in node.simpler:
            if node.binds_break and re.search(r"\b(break|continue);", str(candidate)):
                continue
            if len(str(candidate)) < len(str(node)):
                node.replacement = candidate
                if still_fails():
                    return True
                node.replacement = None
        return False

    progress = True
    while progress:
        progress = False
        pending = list(roots)
        while pending:
            node = pending.pop(0)
            if not node.replacement:
                progress |= simplify(node)
            pending += [node.replacement] if node.replacement else reversed(node.children)


def mentions(text, name):
    return re.search(rf"\b{name}\b", text) is not None


def indent(text):
    lines, depth = [], 0
    for line in text.splitlines():
        depth -= line.startswith("}")
        lines.append("  " * depth + line)
        depth += line.endswith("{")
    return "\n".join(lines) + "\n"
