"""Finding layers in a program: sums of products that share one vector."""

from collections import Counter
from collections.abc import Callable, Sequence

from ..engine import ops
from .program import CONSTANT, EXTERNAL, INPUT, Ids, Program

LAYER = "layer"  # a dot whose first half is one row of a matrix
_SHORT = 4  # a sum of up to this many terms is cheaper as plain arithmetic
_SMALLEST_MATRIX = 8


def find_layers(program: Program, roots: Sequence[int], batched: bool) -> list[int]:
    """Rewrite the program so that its layers are marked. Return the roots' new steps."""
    roots = _gather_sums(program, roots, batched)
    uses = program.uses(roots)
    dots = [program.operands[i] for i, op in enumerate(program.ops) if op is ops.dot and uses[i]]
    sharing = Counter(half for operands in dots for half in ops.halves(operands))

    def fitness(row: Ids, vector: Ids) -> tuple[bool, bool, int]:
        kinds = set(map(program.ops.__getitem__, row))
        return kinds <= {EXTERNAL, CONSTANT}, kinds <= {EXTERNAL, CONSTANT, INPUT}, sharing[vector]

    def varies(steps: Ids) -> bool:
        return batched and any(map(program.varies.__getitem__, steps))

    def rewrite(step: int, new: Callable[[Sequence[int]], Ids]) -> int:
        op, operands = program.ops[step], program.operands[step]
        if op is ops.dot or (op is ops.mul and batched and operands[1] not in program.numbers):
            a, b = ops.halves(operands)
            options = [(row, vector) for row, vector in ((a, b), (b, a)) if not varies(row)]
            if options:
                row, vector = max(options, key=lambda option: fitness(*option))
                size = sharing[vector] * len(vector)
                if varies(vector) or (sharing[vector] > 1 and size >= _SMALLEST_MATRIX):
                    return program.apply(LAYER, *new(row + vector))
        terms = new(operands)
        if op is ops.dot and len(terms) <= 2 * _SHORT:
            op, terms = ops.sum, tuple(program.apply(ops.mul, *p) for p in zip(*ops.halves(terms)))
        if op is ops.sum and len(terms) <= _SHORT:
            total = terms[0]
            for term in terms[1:]:
                total = program.apply(ops.add, total, term)
            return total
        return program.apply(op, *terms)

    return _rebuild(program, roots, uses, rewrite)


def _gather_sums(program: Program, roots: Sequence[int], batched: bool) -> list[int]:
    """Make one step of each long chain of additions, and a dot of its weight × input terms."""
    uses, kinds, operands = program.uses(roots), program.ops, program.operands
    additions = [i for i, op in enumerate(kinds) if uses[i] and op in (ops.add, ops.sum)]
    inner = {x for i in additions for x in operands[i] if uses[x] == 1} & set(additions)
    sums = {}
    for root in set(additions) - inner:
        terms, stack = [], [root]
        while stack:
            if (step := stack.pop()) == root or step in inner:
                stack += reversed(operands[step])
            else:
                terms.append(step)
        sums[root] = terms

    def as_product(step: int) -> Ids | None:
        pair = operands[step] if kinds[step] is ops.mul else (step, program.one)
        weights = [x for x in pair if kinds[x] is EXTERNAL]
        return (weights[0], sum(pair) - weights[0]) if len(weights) == 1 else None

    def rewrite(step: int, new: Callable[[Sequence[int]], Ids]) -> int:
        terms = sums.get(step, [])
        products = {i: pair for i, term in enumerate(terms) if (pair := as_product(term))}
        if len(products) >= 3:
            ordered = sorted(products.values(), key=lambda pair: pair[1] == program.one)
            row, vector = zip(*ordered)
            rest = new([term for i, term in enumerate(terms) if i not in products])
            return program.apply(ops.sum, program.apply(ops.dot, *new(row + vector)), *rest)
        if batched and len(terms) == 2:  # W @ x + b: the bias joins the matrix
            for term, bias in terms, terms[::-1]:
                if kinds[term] is ops.dot and uses[term] == 1 and kinds[bias] is EXTERNAL:
                    row, vector = sorted(
                        ops.halves(operands[term]), key=lambda h: program.varies[h[0]]
                    )
                    return program.apply(ops.dot, *new([*row, bias, *vector, program.one]))
        if len(terms) > _SHORT and all(kinds[x] is ops.mul and uses[x] == 1 for x in terms):
            return program.apply(ops.dot, *new([operands[x][i] for i in (0, 1) for x in terms]))
        if len(terms) > 2 * _SHORT:
            return program.apply(ops.sum, *new(terms))
        return program.apply(kinds[step], *new(operands[step]))

    return _rebuild(program, roots, uses, rewrite)


def _rebuild(
    program: Program,
    roots: Sequence[int],
    uses: list[int],
    rewrite: Callable[[int, Callable[[Sequence[int]], Ids]], int],
) -> list[int]:
    """Replace each used step by `rewrite(step, new)`, where `new` maps old steps to new."""
    replaced = list(range(len(uses)))

    def new(steps: Sequence[int]) -> Ids:
        return tuple(map(replaced.__getitem__, steps))

    for step, count in enumerate(uses):
        if count and program.operands[step]:
            replaced[step] = rewrite(step, new)
    return list(new(roots))
