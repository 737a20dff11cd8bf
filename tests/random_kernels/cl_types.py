"""OpenCL C's scalar and vector types."""

from dataclasses import dataclass, replace

INTEGER_NAMES = {8: "char", 16: "short", 32: "int", 64: "long"}
VECTOR_WIDTHS = (2, 3, 4, 8, 16)


@dataclass(frozen=True)
class Type:
    kind: str  # As in numpy: i, u or f.
    bits: int
    lanes: int = 1

    def __str__(self):
        if self.is_float:
            name = "float" if self.bits == 32 else "double"
        else:
            name = "u" * (self.kind == "u") + INTEGER_NAMES[self.bits]
        return name + (str(self.lanes) if self.lanes > 1 else "")

    @property
    def is_float(self):
        return self.kind == "f"

    @property
    def scalar(self):
        return self.times(1)

    @property
    def signed(self):
        return replace(self, kind="i")

    @property
    def unsigned(self):
        return replace(self, kind="u")

    @property
    def size(self):
        return self.bits // 8 * (4 if self.lanes == 3 else self.lanes)

    @property
    def low(self):
        return -(1 << self.bits - 1) if self.kind == "i" else 0

    @property
    def high(self):
        return self.low + (1 << self.bits) - 1

    @property
    def dtype(self):
        return f"{self.kind}{self.bits // 8}"

    def times(self, lanes):
        return replace(self, lanes=lanes)

    def literal(self, value):
        """A constant of exactly this type; a vector has the value in every lane."""
        if self.lanes > 1:
            return f"(({self})({self.scalar.literal(value)}))"
        if self.is_float:
            text = repr(float(value)) + "f" * (self.bits == 32)
        elif self.bits < 32:
            return f"({self}){value}"
        elif value == self.low != 0:
            return f"{self}_MIN".upper()
        else:
            text = f"{value}{'u' * (self.kind == 'u')}{'l' * (self.bits == 64)}"
        return f"({text})" if text.startswith("-") else text


INTEGERS = [Type(kind, bits) for bits in INTEGER_NAMES for kind in "iu"]
CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG = INTEGERS
FLOAT, DOUBLE = Type("f", 32), Type("f", 64)
