"""The backward pass on Values: derivatives as new nodes, which can be differentiated again."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

from .. import ops
from ..arrays import objects, result, scalar
from ..graph import require_fresh
from ..reals import NO_GRADIENT, show
from ..value import Value, sort

# The addends of one derivative, as {(gate, from a dot): (upstreams, slopes)}. A gate is a 0/1
# Value that says whether `where` chose the branch that they come through; None is always open.
# What comes from dots is kept apart, so that a layer's transpose is a layer again.
Terms = dict[tuple[Value | None, bool], tuple[list[Any], list[Any]]]


def gradients(y: Any, xs: Any) -> Any:
    """dy/dx for each Value in `xs`, as Values in the shape of `xs`. It writes no `grad`.

    >>> x = ag.Value(2)
    >>> slope = ag.gradients(x**3, x)
    >>> slope.data, ag.gradients(slope, x).data
    (12.0, 12.0)
    """
    targets = objects(xs, "xs")
    for x in targets.flat:
        if not isinstance(x, Value):
            raise TypeError(f"xs must hold Values, not {show(x)}: a constant has no gradient")
    return result(derivatives(scalar(y, "y"), list(targets.flat)), targets.shape)


def derivatives(y: Any, xs: Sequence[Value], given: Iterable[Value] = ()) -> list[Value]:
    """`gradients` on flat lists, not looking behind the nodes in `given`."""
    terms = pull_back(y, xs, given)
    found: list[Any] = [_ungated(*_total(terms[x])) if terms[x] else 0.0 for x in xs]
    # d(w·x)/dx is w itself. Hand out a node of its own, which stays put when w moves.
    return [Value(d) if type(d) is float else d if d.op else +d for d in found]


def jacobian_as_values(ys: Sequence[Any], xs: Sequence[Value]) -> list[Value]:
    """dy/dx for each y and each x, row by row, not looking behind `xs`."""
    if len(ys) <= 2 * len(xs):
        return [d for y in ys for d in derivatives(y, xs, given=xs)]
    # A pass for each column instead: d(v·y)/dx is linear in v, and its slopes are a column.
    vs = [Value(1) for _ in ys]
    columns = [derivatives(d, vs, xs) for d in derivatives(ops.dot(*vs, *ys), xs, xs)]
    return [d for row in zip(*columns) for d in row]


def pull_back(y: Any, xs: Sequence[Value], given: Iterable[Value] = ()) -> dict[Value, Terms]:
    """For each of `xs`, the products upstream × slope that add up to dy/dx."""
    terms: dict[Value, Terms] = {x: {} for x in xs}
    between = []
    for node in sort([y], given) if isinstance(y, Value) else []:
        wanted = [type(x) is not float and x in terms for x in node.operands]
        if any(wanted):
            terms.setdefault(node, {})
            between.append((node, wanted))
    if isinstance(y, Value):
        terms[y] = {(None, False): ([1.0], [1.0])}
    for node, wanted in reversed(between):
        if not terms[node]:
            continue
        require_fresh(node)
        assert node.op is not None
        gate, upstream = _total(terms[node])
        terms[node] = {(gate, False): ([upstream], [1.0])}
        slopes = node.op.slopes((node, *node.operands), wanted, on_values)
        for operand, slope in zip(node.operands, slopes):
            if slope is NO_GRADIENT:
                continue
            key = gate, node.op is ops.dot
            if node.op is ops.where and isinstance(slope, Value):
                key, slope = (slope if gate is None else gate * slope, False), 1.0
            upstreams, factors = terms[operand].setdefault(key, ([], []))
            upstreams.append(upstream)
            factors.append(slope)
    return terms


def on_values(partial: Any, at: Sequence[Any]) -> Any:
    """Evaluate a partial at `(y, *inputs)`, where those are Values or constants."""
    try:
        slope = partial(*at)
    except ArithmeticError:  # on the constants, as in x / 0; Values give inf or NaN instead
        slope = partial(*(Value(x) if type(x) is float else x for x in at))
    except TypeError as error:
        raise TypeError(
            f"a partial of {at[0].op} does not run on Values, as higher derivatives need: "
            f"write it with operators and ag functions ({error})"
        ) from error
    return slope if isinstance(slope, Value) else float(slope)


def _total(terms: Terms) -> tuple[Value | None, Any]:
    """The sum of the terms, and the gate without which it is to count as nothing."""
    gates = dict.fromkeys(gate for gate, _ in terms)
    sums = [(gate, _inner_product(*vectors)) for (gate, _), vectors in terms.items()]
    if len(gates) == 1:
        return sums[0][0], reduce(ops.add, [total for _, total in sums])
    merged = None if None in gates else reduce(ops.maximum, gates)
    return merged, reduce(ops.add, [_ungated(*pair) for pair in sums])


def _ungated(gate: Value | None, total: Any) -> Any:
    return total if gate is None else ops.where(gate, total, 0.0)


def _inner_product(upstreams: list[Any], slopes: list[Any]) -> Any:
    if len(slopes) > 1:
        return ops.dot(*upstreams, *slopes)
    (a,), (b,) = upstreams, slopes
    return a if type(b) is float and b == 1 else b if type(a) is float and a == 1 else a * b
