"""Seeded random types, written as OpenCL C, as host C and as GLSL."""

import random
from dataclasses import dataclass, field

# OpenCL C's name: host C's, GLSL's and the prefix of GLSL's vectors.
SCALARS = {
    "char": ("signed char", "int8_t", "i8"),
    "uchar": ("unsigned char", "uint8_t", "u8"),
    "short": ("short", "int16_t", "i16"),
    "ushort": ("unsigned short", "uint16_t", "u16"),
    "int": ("int", "int", "i"),
    "uint": ("unsigned", "uint", "u"),
    "long": ("long long", "int64_t", "i64"),
    "ulong": ("unsigned long long", "uint64_t", "u64"),
    "float": ("float", "float", ""),
    "double": ("double", "double", "d"),
}
WIDTHS = (2, 3, 4, 8, 16)

SHARED = """
typedef enum { RED, GREEN = 70000 } Colour;
typedef int __attribute__((aligned(2))) loose_int;
typedef short __attribute__((aligned(8))) strict_short;
typedef double __attribute__((aligned(8))) strict_double;
"""
OPENCL_PRELUDE = SHARED + "typedef global int* pointer;\n"
HOST_PRELUDE = (
    SHARED
    + "typedef int* pointer;\ntypedef _Bool bool;\n"
    + "".join(
        f"typedef {host} host_{name}{width}[{width}];\n"
        for name, (host, _, _) in SCALARS.items()
        for width in WIDTHS
    )
)
# Of these, strict_short has less size than alignment, so there are no arrays of it.
EXTRAS = ("Colour", "loose_int", "strict_short", "strict_double", "pointer", "bool")


@dataclass
class Member:
    opencl: str
    host: str
    glsl: str | None
    extents: list[int]
    attribute: str = ""
    depth: int = 0

    def declaration(self, language, name):
        extents = "".join(f"[{extent}]" for extent in self.extents)
        return f"{getattr(self, language)} {name}{extents}{self.attribute};"


@dataclass
class Record:
    name: str
    keyword: str = "struct"
    attribute: str = ""
    pack: int = 0
    members: list[Member] = field(default_factory=list)

    @property
    def depth(self):
        return 1 + max(member.depth for member in self.members)

    @property
    def in_glsl(self):
        plain = all(member.glsl and not member.attribute for member in self.members)
        return plain and self.keyword == "struct" and not self.attribute and not self.pack

    def body(self, language):
        return " ".join(m.declaration(language, f"f{i}") for i, m in enumerate(self.members))

    def declaration(self, language, largest_pack):
        if language == "glsl":
            return f"struct {self.name} {{ {self.body(language)} }};\n"
        text = f"typedef {self.keyword}{self.attribute} {{ {self.body(language)} }} {self.name};\n"
        pack = min(self.pack, largest_pack)
        return f"#pragma pack(push, {pack})\n{text}#pragma pack(pop)\n" if pack else text


def random_attribute(rng):
    aligned = f"aligned({1 << rng.randrange(7)})"
    chosen = rng.choices(["", "packed", aligned, f"packed, {aligned}"], [16, 2, 2, 1])[0]
    return f" __attribute__(({chosen}))" if chosen else ""


def random_member(rng, earlier, plain):
    name = rng.choice(list(SCALARS))
    host, glsl, prefix = SCALARS[name]
    extents = [rng.randint(1, 4) for _ in range(rng.choices([0, 1, 2], [7, 2, 1])[0])]
    attribute = "" if plain else random_attribute(rng)
    nested = [r for r in earlier[-12:] if r.depth < 4 and (r.in_glsl or not plain)]
    kind = rng.choices(["scalar", "vector", "record", "extra"], [4, 3, 2, 0 if plain else 1])[0]
    if kind == "vector":
        width = rng.choice(WIDTHS[:3] if plain else WIDTHS)
        glsl = f"{prefix}vec{width}" if width <= 4 else None
        return Member(f"{name}{width}", f"host_{name}{width}", glsl, extents, attribute)
    if kind == "record" and nested:
        record = rng.choice(nested)
        glsl = record.name if record.in_glsl else None
        return Member(record.name, record.name, glsl, extents, attribute, record.depth)
    if kind == "extra":
        name = rng.choice(EXTRAS)
        glsl = "uint" if name == "Colour" else None
        return Member(name, name, glsl, [] if name == "strict_short" else extents, attribute)
    return Member(name, host, glsl, extents, attribute)


def random_records(count, seed):
    """Each may hold earlier ones. Half keep to what GLSL has."""
    rng = random.Random(seed)
    records = []
    for number in range(count):
        record = Record(f"T{number}")
        plain = number % 2 == 0
        if not plain:
            record.keyword = rng.choices(["struct", "union"], [4, 1])[0]
            record.attribute = random_attribute(rng)
            record.pack = 1 << rng.randrange(5) if rng.random() < 0.15 else 0
        record.members = [random_member(rng, records, plain) for _ in range(rng.randint(1, 5))]
        records.append(record)
    return records
