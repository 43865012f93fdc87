"""The element types, the ops that each takes, and a writer of graphs."""

FLOATS = ["f32", "f64", "f16", "bf16"]
INTEGERS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
TYPES = [*FLOATS, *INTEGERS, "bool"]


def integer_range(dtype):
    if dtype == "bool":
        return 0, 1
    count = 2 ** int(dtype[1:])
    return (0, count - 1) if dtype[0] == "u" else (-count // 2, count // 2 - 1)


def unary_ops(dtype):
    """Those whose results are exact or correctly rounded."""
    if dtype == "bool":
        return []
    return ["neg", "abs", *(["sqrt", "round", "floor"] if dtype in FLOATS else [])]


def binary_ops(dtype):
    ops = ["max", "min", "less", "equal"]
    if dtype != "bool":
        ops += ["add", "sub", "mul", "div", "rem"]
    if dtype not in FLOATS:
        ops += ["and", "or", "xor"]
    if dtype in INTEGERS:
        ops += ["pow", "shift_left", "shift_right"]
    return ops


def combiners(dtype):
    return ["max", "min"] if dtype == "bool" else ["add", "max", "min", "mul"]


def listed(items):
    return f"[{', '.join(map(str, items))}]"


class Graph:
    """Writes the text of a graph. A value is its name."""

    def __init__(self):
        self.lines = []
        self.shapes = {}

    def add(self, operation, dtype=None, shape=None):
        """Without a type the op is elementwise, and has the shape of its first operand."""
        name = f"%{len(self.lines)}"
        self.shapes[name] = shape if dtype else self.shapes[operation.split()[1].rstrip(",")]
        self.lines.append(f"{name} = {operation}{f' : {dtype}{listed(shape)}' if dtype else ''}")
        return name

    def constant(self, numbers, dtype, shape=None):
        return self.add(f"constant {listed(numbers)}", dtype, shape or [len(numbers)])

    def cast(self, value, dtype):
        return self.add(f"cast {value}", dtype, self.shapes[value])

    def output(self, value, role="output"):
        self.lines.append(f"{role} of{value[1:]}_{len(self.lines)} = {value}")

    def text(self):
        return "".join(f"{line}\n" for line in self.lines)
