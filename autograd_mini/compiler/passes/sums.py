"""Gathering sums: a long chain of additions becomes one step, and a sum of products a dot."""

from collections.abc import Iterable

from ...engine import ops
from ..program import Program
from ..steps import EXTERNAL, Ids, Step

SHORT = 4  # a sum of up to this many terms is cheaper as plain arithmetic


def gather_sums(program: Program, batched: bool) -> Program:
    steps, uses, sums = program.steps, program.uses, _sums(program)
    has_externals = bool(program.weights or program.externals)

    def dot(pairs: Iterable[Ids]) -> Step:
        return Step(ops.dot, tuple(map(steps.vector, zip(*pairs))))

    def weighted(term: int) -> Ids | None:
        """(weight, input) for a term that is their product. A bias has the input 1."""
        a, b = steps[term].operands if steps[term].op is ops.mul else (term, steps.one)
        if (steps[a].op is EXTERNAL) == (steps[b].op is EXTERNAL):
            return None
        return (a, b) if steps[a].op is EXTERNAL else (b, a)

    def with_bias(terms: Ids) -> Step | None:
        """In W @ x + b, the bias joins the matrix."""
        for term, bias in terms, terms[::-1]:
            if steps[term].op is ops.dot and uses[term] == 1 and steps[bias].op is EXTERNAL:
                row, vector = sorted(steps[term].operands, key=steps.varies.__getitem__)
                return dot([*zip(steps[row].operands, steps[vector].operands), (bias, steps.one)])
        return None

    def better(step: int) -> Step | None:
        terms = sums[step]
        if len(terms) == 2:
            return with_bias(terms)
        products = list(filter(None, map(weighted, terms))) if has_externals else []
        if len(products) >= 3:
            products.sort(key=lambda pair: pair[1] == steps.one)
            layer, rest = dot(products), [term for term in terms if not weighted(term)]
            return Step(ops.sum, (steps.shared(*layer), *rest)) if rest else layer
        if len(terms) > SHORT and all(steps[x].op is ops.mul and uses[x] == 1 for x in terms):
            return dot(steps[x].operands for x in terms)
        return Step(ops.sum, terms) if len(terms) > 2 * SHORT else None

    # A shorter sum could become neither a layer with its bias, nor a layer, nor a dot.
    fewest = 2 if batched else 3 if has_externals else SHORT + 1
    return program.rewritten({step for step, terms in sums.items() if len(terms) >= fewest}, better)


def _sums(program: Program) -> dict[int, Ids]:
    """For each addition that is not just part of another, all the terms under it."""
    steps, uses = program.steps, program.uses
    sums = {step: steps[step].operands for step in program.with_op(ops.add, ops.sum)}
    inner = {x for terms in sums.values() for x in terms if x in sums and uses[x] == 1}

    def opened(operands: Ids) -> Ids:
        terms, stack = [], list(reversed(operands))
        while stack:
            if (step := stack.pop()) in inner:
                stack += reversed(sums[step])
            else:
                terms.append(step)
        return tuple(terms)

    return {
        step: terms if inner.isdisjoint(terms) else opened(terms)
        for step, terms in sums.items()
        if step not in inner
    }
