"""Gathering sums: a long chain of additions becomes one step, and a sum of products a dot."""

from collections.abc import Iterable

from ...engine import ops
from ..program import Program
from ..simplify import apply
from ..steps import EXTERNAL, Ids

SHORT = 4  # a sum of up to this many terms is cheaper as plain arithmetic


def gather_sums(program: Program, batched: bool) -> Program:
    steps, uses, sums = program.steps, program.uses, _sums(program)

    def dot(pairs: Iterable[Ids]) -> int:
        return steps.shared(ops.dot, tuple(map(steps.vector, zip(*pairs))))

    def weighted(term: int) -> Ids | None:
        """(weight, input) for a term that is their product. A bias has the input 1."""
        a, b = steps[term].operands if steps[term].op is ops.mul else (term, steps.one)
        if (steps[a].op is EXTERNAL) == (steps[b].op is EXTERNAL):
            return None
        return (a, b) if steps[a].op is EXTERNAL else (b, a)

    def better(step: int) -> int | None:
        terms = sums.get(step, ())
        if len(terms) == 2 and batched:  # W @ x + b: the bias joins the matrix
            for term, bias in terms, terms[::-1]:
                if steps[term].op is ops.dot and uses[term] == 1 and steps[bias].op is EXTERNAL:
                    row, vector = sorted(steps[term].operands, key=steps.varies.__getitem__)
                    pairs = zip(steps[row].operands, steps[vector].operands)
                    return dot([*pairs, (bias, steps.one)])
        if len(terms) < 3:
            return None
        products = list(filter(None, map(weighted, terms)))
        if len(products) >= 3:
            products.sort(key=lambda pair: pair[1] == steps.one)
            rest = [term for term in terms if not weighted(term)]
            return apply(steps, ops.sum, dot(products), *rest)
        if len(terms) > SHORT and all(steps[x].op is ops.mul and uses[x] == 1 for x in terms):
            return dot(steps[x].operands for x in terms)
        if len(terms) > 2 * SHORT:
            return apply(steps, ops.sum, *terms)
        return None

    return program.rewritten(better)


def _sums(program: Program) -> dict[int, Ids]:
    """For each addition that is not just part of another, all the terms under it."""
    steps, uses = program.steps, program.uses
    additions = {step for step in program.live if steps[step].op in (ops.add, ops.sum)}
    inner = {x for step in additions for x in steps[step].operands if uses[x] == 1} & additions
    sums = {}
    for root in additions - inner:
        terms, stack = [], list(reversed(steps[root].operands))
        while stack:
            if (step := stack.pop()) in inner:
                stack += reversed(steps[step].operands)
            else:
                terms.append(step)
        sums[root] = tuple(terms)
    return sums
