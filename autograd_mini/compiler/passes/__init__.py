"""The passes. Each is a function from a program to one that gives the same numbers, sooner."""

from ..program import Program
from .layers import find_layers
from .sums import gather_sums


def optimize(program: Program, batched: bool) -> Program:
    return find_layers(gather_sums(program, batched), batched)
