"""Prints the single-block loop of an assembly listing that has the most multiply-adds."""

import re
import sys


def multiply_adds(loop):
    return len(re.findall("fmadd|fmla|mulps", loop))


def inner_loops(assembly):
    pattern = r"^(\.LBB\w+):(?:(?!^\.LBB).)*?\s\1$"
    return [match[0] for match in re.finditer(pattern, assembly, re.MULTILINE | re.DOTALL)]


if __name__ == "__main__":
    print(max(inner_loops(sys.stdin.read()), key=multiply_adds))
