"""Weight gradients, gathered into outer products."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import NamedTuple

from ..engine import ops
from .memory import Layout, runs
from .program import EXTERNAL, Ids
from .tape import OUTER

Term = tuple[int, int, int]  # steps (weight, upstream, slope): the gradient holds upstream × slope


class Product(NamedTuple):
    """The gradient of the weight at starts[j] + i holds upstreams[j] × slopes[i]."""

    starts: list[int]
    upstreams: list[int]
    slopes: Ids


def outer_products(layout: Layout, terms: Sequence[Term]) -> list[Product]:
    program = layout.program
    by_slopes: dict[Ids, list[tuple[int, int]]] = defaultdict(list)

    def collect(terms: Iterable[Term], smallest: int) -> list[Term]:
        """Enter the terms that fill matrices, and return the rest with their factors swapped."""
        by_upstream, found, rest = defaultdict(list), defaultdict(list), []
        for address, upstream, slope in terms:
            by_upstream[upstream].append((address, slope))
        for upstream, row in by_upstream.items():
            for run in runs(sorted(row), lambda a, b: b[0] == a[0] + 1):
                found[tuple(slope for _, slope in run)].append((run[0][0], upstream))
        for slopes, rows in found.items():
            if len(slopes) >= smallest and len(slopes) * len(rows) >= smallest**2:
                by_slopes[slopes] += rows
            else:
                rest += [(start + i, s, u) for start, u in rows for i, s in enumerate(slopes)]
        return rest

    placed = [  # w·w gives the same term twice
        (
            layout.address[w],
            u if n == 1 else program.apply(ops.mul, u, program.constant(float(n))),
            s,
        )
        for (w, u, s), n in Counter(terms).items()
    ]
    loose = defaultdict(list)  # in neither a matrix nor a transposed one: a dot sums each weight's
    for address, *pair in collect(collect(placed, 2), 2):
        loose[address].append(pair)
    totals = (
        program.apply(ops.dot if len(pairs) > 1 else ops.mul, *chain(*zip(*pairs)))
        for pairs in loose.values()
    )
    collect(zip(loose, repeat(program.one), totals), 1)

    products = []
    for slopes, rows in by_slopes.items():
        starts: list[int] = []
        for address, upstream in sorted(rows):  # a product's rows are evenly spaced, and apart
            gap = address - starts[-1] if starts else 0
            if gap < len(slopes) or (len(starts) > 1 and gap != starts[1] - starts[0]):
                products.append(Product(starts := [], [], slopes))
            starts.append(address)
            products[-1].upstreams.append(upstream)
    return products


def emit_products(layout: Layout, products: list[Product]) -> None:
    """To n rows that lie c apart, add the outer product of n floats at a and k floats at b."""
    outers, kinds = [], layout.program.ops
    for starts, upstreams, slopes in products:
        width = max(layout.widths([*upstreams, *slopes]))
        # Plain SGD adds straight into the weights, so an operand that is a weight is copied first.
        operands = [
            layout.block(steps, width, copy=any(kinds[step] is EXTERNAL for step in steps))
            for steps in (tuple(upstreams), slopes)
        ]
        gap = starts[1] - starts[0] if len(starts) > 1 else len(slopes)
        outers.append([OUTER, len(starts), starts[0], *operands, gap, len(slopes), width])
    layout.code += outers
