"""`walkthrough`: the forward and the backward pass of any graph, an edge at a time."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from ...engine import ops
from ...engine.derivatives.gradients import on_values, own_node
from ...engine.graph import backward_steps, is_stale, topological_order
from ...engine.value import Value
from ..common.formula import Formula, Piece, derivative, formula, label, with_labels
from ..common.labels import Names, number, plural, root
from ..common.numbers import Number
from ..common.op_formulas import bracketed, definition, local_rules, logit_gradient, uses
from ..drawings.boxes import boxes_of
from ..drawings.graph import draw
from .graph_scene import GraphStep, graph_scene
from .live import USUAL_RATE, Guard, Leaf, Live, NotLive, replay, require_evaluable
from .options import checked_precision
from .terms import Term, operand, product, total, worked_line
from .walkthrough import Walkthrough

_DIGITS = 4


def walkthrough(
    value: Any, names: Mapping[str, Any] | None = None, *, precision: int | None = None
) -> Walkthrough:
    """Step through the forward and backward pass of a graph, in a page where any leaf can change.

    Parameters
    ----------
    value : Value
        The graph's output, such as a loss. No `grad` is written.
    names : dict, optional
        Names for the nodes that have no label, such as `locals()`.
    precision : int, default 4
        Significant digits. A worked line shows more where a calculator needs them.

    Returns
    -------
    Walkthrough
        It plays in a notebook, prints as text, and has `steps` and `save(path)`.

    Examples
    --------
    >>> x = ag.Value(3)
    >>> h = 2 * x
    >>> y = h**2
    >>> ag.walkthrough(y, names=locals()).steps[-1]
    Pass the gradient from h back to x
       ∂h/∂x = 2
       ∂y/∂x = ∂y/∂h × ∂h/∂x = 12 × 2 = 24
    """
    digits = _DIGITS if precision is None else checked_precision(precision)
    order = topological_order(root(value))
    named = Names(names, order)
    named.assigned = named.invent(order)
    boxes, lesson = boxes_of(order, named, {}, {order[-1]}), _Lesson(order, named, digits)
    steps, still = lesson.steps(), draw(value, names)
    subject = f"The graph of {named(order[-1])}, with {plural(len(order), 'node')}"
    return Walkthrough(
        steps,
        subject,
        lesson.reason or lesson.live(),
        still,
        lambda: graph_scene(boxes, steps, lesson.copies, digits),
    )


def graph_steps(order: list[Value], named: Names) -> list[GraphStep]:
    """The steps of a graph in which every node has a name."""
    return _Lesson(order, named, _DIGITS).steps()


def slope_symbol(over: str, under: str) -> Piece:
    return derivative(*(with_labels(bracketed(name), [name]) for name in (over, under)))


class _Placeholders:
    """Stand-ins for numbers, with which a formula can be written as text and then filled in."""

    def __init__(self) -> None:
        self.numbers: list[Any] = []

    def __call__(self, x: Any) -> str:
        if type(x) is float and number(x, 1) == number(x, 15):  # such as the 2 of x²
            return number(x, 1)
        self.numbers.append(x)
        return f"\0{len(self.numbers) - 1}\0"

    def fill(self, text: str, node: Value) -> Term | None:
        """None if the text is just one number, with nothing to work out."""
        if re.fullmatch(r"\0\d+\0|−?[\d.]+", text):
            return None
        parts = enumerate(text.split("\0"))
        return Term([Number(self.numbers[int(x)]) if n % 2 else x for n, x in parts], node)


class _Lesson:
    """Every number in its steps is a node of `copies`, its own copy of the graph.

    In a recording the copies are constants, and `reason` says why.
    """

    def __init__(self, order: list[Value], named: Names, digits: int) -> None:
        self.order, self.named, self.digits = order, named, digits
        self.name = {node: named(node) for node in order}
        self.y, self.reason = order[-1], ""
        try:
            if any(map(is_stale, order)):
                raise NotLive("a leaf was written after the graph was made")
            require_evaluable(order)
            self.copies = replay([self.y])
        except NotLive as reason:
            self.copies, self.reason = {node: Value(node.data) for node in order}, str(reason)
        self.grads = {self.y: Value(1.0)}  # as far as the steps have got
        self.slopes = cache(self._slopes)

    def steps(self) -> list[GraphStep]:
        top = self.name[self.y]
        seed = self._line("after", [slope_symbol(top, top)], None, self.grads[self.y])
        title = ["The output changes one for one with itself"]
        return [
            *(self._forward(node) for node in self.order if node.op),
            GraphStep("seed", title, [seed], node=self.y, after=1.0, gradient=self.grads[self.y]),
            *self._backward(),
        ]

    def _line(self, key: str, left: Formula, term: Term | None, result: Value) -> Formula:
        return worked_line(key, left, term, Number(result, self.digits), self.digits)

    def _operands(self, node: Value) -> list[Any]:
        return [x if type(x) is float else self.copies[x] for x in node.operands]

    def _write(self, x: float) -> str:
        return number(x, self.digits)

    def _terms(self, node: Value) -> list[str]:
        return [self._write(x) if type(x) is float else self.name[x] for x in node.operands]

    def _names_in(self, node: Value) -> list[str]:
        return [self.name[x] for x in (node, *node.operands) if type(x) is not float]

    def _forward(self, node: Value) -> GraphStep:
        assert node.op is not None
        name, operands = self.name[node], self._operands(node)
        rule = with_labels(f"{name} = {definition(node, self._terms(node))}", self._names_in(node))
        left, term = [label(name)], None
        if is_stale(node):
            left.append(" (an operand has changed since)")
        else:
            placeholders = _Placeholders()
            term = placeholders.fill(
                definition(node, list(map(placeholders, operands))), node.op(*operands)
            )
        lines = [rule, self._line("after", left, term, self.copies[node])]
        return GraphStep("forward", ["Compute ", label(name)], lines, node=node, after=node.data)

    def _slopes(self, node: Value) -> list[tuple[str, Term | None, Value]]:
        """For each operand: the local slope in symbols, in numbers, and as a node."""
        assert node.op is not None
        op, y, operands = node.op, self.copies[node], self._operands(node)
        rules = local_rules(node, self.name[node], self._terms(node), self._write)
        recorded = [Value(slope) for slope in node.slopes]
        if not op.builtin or is_stale(node):
            return [(rule, None, slope) for rule, slope in zip(rules, recorded)]
        exact = op.slopes((y, *operands), [type(x) is not float for x in operands], on_values)
        nodes = [+own_node(slope) for slope in exact]  # each its own, even if it equals an operand
        as_written = {ops.sigmoid: [y * (1 - y)], ops.tanh: [1 - y**2]}.get(op, nodes)
        placeholders = _Placeholders()
        texts = local_rules(node, placeholders(y), list(map(placeholders, operands)), placeholders)
        is_in_words = op in (ops.max, ops.min, ops.logsumexp, ops.where)
        terms = [
            None if is_in_words else placeholders.fill(*each) for each in zip(texts, as_written)
        ]
        return list(zip(rules, terms, recorded if self.reason else nodes))

    def _backward(self) -> Iterator[GraphStep]:
        edges = list(backward_steps(self.y))
        shares = Counter(node.operands[i] for node, i, *_ in edges)
        to_come = shares.copy()
        for node, i, upstream, before, after in edges:
            x, role = node.operands[i], self.named.roles_of(node)[i]
            to_come[x] -= 1
            rule, term, local = self.slopes(node)[i]
            # Where x has several uses, ∂y/∂x alone is their total, and a note marks one edge's.
            note = uses(node)[i] or " (this edge)" * (shares[x] > 1)
            edge: Formula = [slope_symbol(self.name[node], self.name[x]), note]
            in_symbols = with_labels(role or rule, [role] if role else self._names_in(node))
            is_constant = not role and rule == self._write(local.data)  # which would give it away
            line = self._line("local", edge, None if role else term, local)
            lines: list[Formula] = [
                [*edge, *([] if is_constant else [" = ", *in_symbols]), *line[len(edge) :]]
            ]
            lines += self._chain_rule(node, x, edge, local, shares[x] > 1, to_come[x] == 0)
            if not to_come[x] and x in self.named.logits:
                lines.append(self._logit_note(self.named.logits[x]))
            yield GraphStep(
                "backward",
                [
                    "Pass the gradient from ",
                    label(self.name[node]),
                    " back to ",
                    label(self.name[x]),
                ],
                lines,
                node=node,
                after=after,
                gradient=self.grads[x],
                operand=x,
                position=i,
                upstream=upstream,
                local=node.slopes[i],
                slope=local,
                before=before,
                is_final=not to_come[x],
            )

    def _chain_rule(
        self, node: Value, x: Value, edge: Formula, local: Value, is_shared: bool, is_final: bool
    ) -> list[Formula]:
        """Add one edge's share to the gradient of x."""
        top = self.name[self.y]
        whole, above = slope_symbol(top, self.name[x]), slope_symbol(top, self.name[node])
        earlier = self.grads.get(x)
        if node is self.y:  # its own gradient is 1, so there is nothing to multiply
            symbols, share = list(edge), operand(local).named(edge)
        else:
            symbols = [above, " × ", *edge]
            share = product(operand(self.grads[node]).named([above]), operand(local).named(edge))
        if earlier is not None:
            symbols = [Number(earlier, self.digits), " + ", *symbols]
            share = total([operand(earlier).named(["for the earlier edges"]), share])
        elif node is self.y:  # the slope is the gradient, and has been said
            self.grads[x] = local
            more = ["That starts the sum for ", whole, ": other edges will add to it."]
            return [more] if is_shared else []
        self.grads[x] = +share.node
        left = [whole, (" in total" if is_final else " so far") * is_shared]
        line = self._line("after", left, share, self.grads[x])
        return [[*left, " = ", *symbols, *line[len(left) :]]]

    def _logit_note(self, normaliser: Value) -> Formula:
        upstream = self.grads[normaliser]
        can_change = not set(self.copies.values()).isdisjoint(topological_order(upstream))
        total_is = logit_gradient(0.0 if can_change else upstream.data)
        return formula(f"This logit’s two paths add up to {total_is}.")

    def live(self) -> Live:
        """If some leaves are a layer's weights, those learn; if none is, all do."""
        rate, y = Value(USUAL_RATE), self.copies[self.y]
        own = [x for x in self.order if x.op is None]
        weights = set(filter(self.named.is_parameter, own))
        leaves = []
        for x in own:
            copy, gradient = self.copies[x], self.grads.get(x, Value(0.0))
            kind, learns = "weight" if x in weights else "input", x in weights or not weights
            name = [label(self.name[x])]
            leaves.append(Leaf(copy, name, kind, gradient, copy - rate * gradient, learns))
        message = "With that number, where() would take its other branch, which has no steps here."
        tests = [self._operands(node)[0] for node in self.order if node.op is ops.where]
        guards = [Guard(x, bool(x.data), message) for x in tests if type(x) is not float]
        leaves.append(Leaf(rate, formula("η"), "rate"))
        return Live([label(self.name[self.y])], y, 1, leaves, guards, can_freeze=True)
