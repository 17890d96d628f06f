"""A network's pass written out: for each number, its formula and the same with numbers put in."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...engine import ops
from ...engine.arrays import scalar
from ...engine.value import Value
from ...nn.losses import binary_cross_entropy_with_logits, mse_loss
from ...textbook.passes import Model, Pass
from ..common.formula import USUAL, Formula, Notation, formula, plain
from ..common.labels import number
from ..common.numbers import Number, Scalar, value_of
from ..drawings.figure import activation_name, generic
from .terms import (
    Slip,
    Term,
    difference,
    listed,
    literal,
    negated,
    operand,
    product,
    quotient,
    squared,
    total,
    with_roles,
    worked_line,
)


class Equation(NamedTuple):
    """`left = term = result`, an instance of `rule`."""

    left: str
    rule: str
    term: Term | None
    result: Scalar
    write: Callable[[float], str] | None = None  # for `numbers`
    equal_to: str = ""  # the symbol that it copies, where there is nothing to work out
    before: Scalar | None = None  # the number that it replaces

    @property
    def value(self) -> float:
        return value_of(self.result)

    @property
    def numbers(self) -> str:
        """The term as text."""
        pieces = with_roles(self.term.pieces) if self.term else [self.equal_to]
        return plain([x.printed(self.write) if isinstance(x, Number) else x for x in pieces])

    def line(self, notation: Notation, digits: int = 0) -> Formula:
        left = formula(self.left, notation)
        result = Number(self.result, digits or notation.digits, before=self.before)
        line = worked_line(plain(left), left, self.term, result, notation.digits)
        copied = formula(f" = {self.equal_to}", notation) if self.equal_to else []
        return [*left, *copied, *line[len(left) :]]


def added(terms: Sequence[str]) -> str:
    return plain(listed([[term] for term in terms], " + ")).replace("+ −", "− ")


def minus(sign: int) -> str:
    return "−" if sign < 0 else ""


def entry(weight: Any, bias: Any, j: int, i: int | None) -> Any:
    """Unit j's weight from input i, or its bias if that is None."""
    return bias[j] if i is None else weight[j, i]


def _products(a: Any, b: Any) -> list[Term]:
    return [product(operand(x), operand(y)) for x, y in zip(a, b)]


def _gap(a: Scalar, b: Scalar) -> Term:
    return difference(operand(a), operand(b)).bracketed()


def _call(name: str, g: Callable[[Any], Any], x: Term) -> Term:
    return x.within(f"{name}(", ")", operand(scalar(g(x.node), "a unit's output")).node)


def _log(x: Term) -> Term:
    return x.within("log ", "", ops.log(x.node))


def _one_minus(x: Term) -> Term:
    return difference(literal("1", 1), x).bracketed()


def _vector(numbers: Any) -> Formula:
    return ["[", *listed([operand(x).pieces for x in numbers], ", "), "]"]


class Working:
    """The equations of one pass, whose arrays hold floats or nodes.

    In each method, n is a layer, j a unit of it, and i one of its inputs. `reused` lists weights
    that the loss reads in a second place.
    """

    def __init__(
        self,
        model: Model,
        computed: Pass,
        write: Callable[[float], str] | None = None,
        notation: Notation = USUAL,
        reused: Collection[Value] = (),
    ) -> None:
        self.model, self.computed, self.write = model, computed, write
        self.notation, self.reused = notation, reused
        self.convention, self.letters = model.convention, model.convention.letters
        self.last = len(computed.layers) - 1

    def _named(self, term: Term, name: str) -> Term:
        return term.named(formula(name, self.notation))

    def weight_name(self, n: int, j: int, i: int | None) -> str:
        """The weight from input i, or the bias if that is None."""
        if i is None:
            return f"{self.letters[n].bias}[{j}]"
        index = f"{i},{j}" if self.convention.source_first else f"{j},{i}"
        return f"{self.letters[n].weight}[{index}]"

    def typical_weight(self, n: int, is_bias: bool = False) -> str:
        the = self.letters[n]
        if is_bias:
            return generic(the.bias, the.unit)
        return generic(the.weight, the.unit + the.source)

    def is_softmax(self, n: int) -> bool:
        return self.model.is_softmax and n == self.last

    def net(self, n: int, j: int) -> Equation:
        the, layer = self.letters[n], self.computed.layers[n]
        rule = f"Σ_{the.source} {self.typical_weight(n)} {generic(the.input, the.source)}"
        terms = _products(layer.weight[j], layer.input)
        if layer.bias is not None:
            rule = f"{self.typical_weight(n, is_bias=True)} + {rule}"
            terms.insert(0, self._named(operand(layer.bias[j]), f"{the.bias}[{j}]"))
        rule = f"{generic(the.net, the.unit)} = {rule}"
        return Equation(f"{the.net}[{j}]", rule, total(terms), layer.net[j], self.write)

    def output(self, n: int, j: int) -> Equation:
        the, layer = self.letters[n], self.computed.layers[n]
        net, g = generic(the.net, the.unit), self.model.net.layers[n].activations[j]
        left, start = f"{the.output}[{j}]", f"{generic(the.output, the.unit)} = "
        if self.is_softmax(n):
            exps = [_call("exp", ops.exp, operand(s)) for s in layer.net]
            rule = f"exp({net}) / Σ_d exp({the.net}_d)"
            term = quotient(exps[j], total(exps).bracketed().named(["the sum"]))
        elif g is None:
            return Equation(left, start + net, None, layer.output[j], equal_to=f"{the.net}[{j}]")
        else:
            rule, term = f"{activation_name(g)}({net})", _call("", g, operand(layer.net[j]))
            term = replace(term, pieces=[*formula(activation_name(g), self.notation), *term.pieces])
        return Equation(left, start + rule, term, layer.output[j], self.write)

    def loss(self) -> Equation:
        the, t, outputs = self.letters[-1], self.computed.t, self.computed.layers[-1].output
        k, output, count = the.unit, generic(the.output, the.unit), literal(str(len(t)), len(t))
        if self.model.is_squared_error:
            squares = total([squared(_gap(*pair)) for pair in zip(t, outputs)]).bracketed()
            rule, term = "½ Σ_k (t_k − z_k)²", product(literal("½", 0.5), squares)
        elif self.model.is_softmax:
            term = total([product(operand(a), _log(operand(p))) for a, p in zip(t, outputs)])
            rule = f"Σ_{k} t_{k} log {output}"
            if self.convention.objective_sign > 0:
                rule, term = f"−{rule}", negated(term.bracketed())
        elif self.model.loss is mse_loss:
            squares = total([squared(_gap(*pair)) for pair in zip(outputs, t)]).bracketed()
            rule, term = f"Σ_{k} ({output} − t_{k})² / {len(t)}", quotient(squares, count)
        elif self.model.loss is binary_cross_entropy_with_logits:
            logs: list[Term] = []
            for target, logit in zip(map(operand, t), map(operand, outputs)):
                p = _call("σ", ops.sigmoid, logit)
                logs += product(target, _log(p)), product(_one_minus(target), _log(_one_minus(p)))
            rule = f"−Σ_{k} (t_{k} log σ({output}) + (1 − t_{k}) log(1 − σ({output}))) / {len(t)}"
            term = negated(quotient(total(logs).bracketed(), count))
        else:
            name = getattr(self.model.loss, "__name__", "<").replace("_", " ")
            name = name if name.replace(" ", "").isalnum() else "loss"
            call = [f"{name}(", *_vector(outputs), ", ", *_vector(t), ")"]
            rule, term = (
                f"{name}({the.output}, t)",
                Term(call, operand(self.computed.objective).node),
            )
        left = self.convention.objective
        return Equation(left, f"{left} = {rule}", term, self.computed.objective, self.write)

    def upstream(self, n: int, j: int) -> tuple[str, Term]:
        """What reaches a unit's output from above, in symbols and in numbers."""
        the, layer, t = self.letters[n], self.computed.layers[n], self.computed.t
        k, output = the.unit, generic(the.output, the.unit)
        if n < self.last:
            above, upper = self.letters[n + 1], self.computed.layers[n + 1]
            m = above.unit if above.unit != k else "k"
            rule = f"Σ_{m} {generic(above.weight, m + k)} {generic(above.error, m)}"
            return rule, total(_products(upper.weight[:, j], upper.error)).bracketed()
        if self.convention.error_sign < 0:
            return f"(t_{k} − {output})", _gap(t[j], layer.output[j])
        if self.model.is_softmax:
            return f"({output} − t_{k})", _gap(layer.output[j], t[j])
        if self.model.loss is mse_loss:
            scale = literal("2" if len(t) == 1 else f"(2 / {len(t)})", 2 / len(t))
            rule = f"{plain(scale.pieces)} ({output} − t_{k})"
            return rule, product(scale, _gap(layer.output[j], t[j]))
        if self.model.loss is binary_cross_entropy_with_logits:
            gap = difference(_call("σ", ops.sigmoid, operand(layer.output[j])), operand(t[j]))
            term = quotient(gap.bracketed(), literal(str(len(t)), len(t)))
            return f"(σ({output}) − t_{k}) / {len(t)}", term
        return f"∂L/∂{output}", operand(layer.upstream[j])

    def slope_note(self, n: int, j: int) -> str:
        """g′ in symbols, if it has a familiar form."""
        the, name = self.letters[n], activation_name(self.model.net.layers[n].activations[j])
        x, y = generic(the.net, the.unit), generic(the.output, the.unit)
        slope = {"σ": f"{y} (1 − {y})", "tanh": f"1 − {y}²", "ReLU": f"1 if {x} > 0, else 0"}
        return f"{name}′({x}) = {slope[name]}" if name in slope else ""

    def _slope(self, n: int, j: int, name: str) -> Term:
        """g′ in numbers: for σ and tanh from the unit's output, as a teacher writes it."""
        layer, y = self.computed.layers[n], f"{self.letters[n].output}[{j}]"
        output = operand(layer.output[j])
        if name == "σ":
            return product(self._named(output, y), self._named(_one_minus(output), f"(1 − {y})"))
        return _one_minus(squared(output)) if name == "tanh" else operand(layer.slope[j])

    def error(self, n: int, j: int) -> Equation:
        the, layer = self.letters[n], self.computed.layers[n]
        rule, term = self.upstream(n, j)
        if name := activation_name(self.model.net.layers[n].activations[j]):
            slope_rule = f"{name}′({generic(the.net, the.unit)})"
            factors = [self._named(self._slope(n, j, name), slope_rule), self._named(term, rule)]
            rule = f"{rule} {slope_rule}" if n == self.last else f"{slope_rule} {rule}"
            term = product(*(factors[::-1] if n == self.last else factors))
        elif _is_bracketed(plain(term.pieces)):
            term = replace(term, pieces=term.pieces[1:-1])
        rule = f"{generic(the.error, the.unit)} = {rule[1:-1] if _is_bracketed(rule) else rule}"
        return Equation(f"{the.error}[{j}]", rule, term, layer.error[j], self.write)

    def gradient_of(self, n: int, j: int, i: int | None) -> Any:
        return entry(self.computed.layers[n].d_weight, self.computed.layers[n].d_bias, j, i)

    def _through_unit(self, n: int, j: int, i: int | None) -> Term:
        """The part of a weight's gradient that comes through its unit."""
        the, layer = self.letters[n], self.computed.layers[n]
        term = self._named(operand(layer.error[j]), f"{the.error}[{j}]")
        if i is not None:
            term = product(term, self._named(operand(layer.input[i]), f"{the.input}[{i}]"))
        return negated(term) if self.convention.gradient_sign < 0 else term.named(())

    def other_paths(self, n: int, j: int, i: int | None) -> Value | None:
        """The rest of it, if there is any: from a penalty, or a tied weight."""
        layer, gradient = self.computed.layers[n], self.gradient_of(n, j, i)
        source = 1.0 if i is None else value_of(layer.input[i])
        own = self.convention.gradient_sign * value_of(layer.error[j]) * source
        is_reused = entry(layer.weight, layer.bias, j, i) in self.reused
        if not (is_reused or abs(value_of(gradient) - own) > 1e-9 * abs(own)):
            return None
        return difference(operand(gradient), self._through_unit(n, j, i)).node

    def has_other_paths(self, n: int) -> bool:
        pairs = np.ndindex(self.computed.layers[n].weight.shape)
        return any(self.other_paths(n, j, i) is not None for j, i in pairs)

    def gradient(self, n: int, j: int, i: int | None) -> Equation:
        the, top = self.letters[n], f"∂{self.convention.objective}/∂"
        sign, term = minus(self.convention.gradient_sign), self._through_unit(n, j, i)
        rule = f"{top}{self.typical_weight(n, i is None)} = {sign}{generic(the.error, the.unit)}"
        rule += "" if i is None else f" {generic(the.input, the.source)}"
        left, result = top + self.weight_name(n, j, i), self.gradient_of(n, j, i)
        if (rest := self.other_paths(n, j, i)) is not None:
            rule += " + other paths"
            term = total([term, operand(rest).named(["for the other paths"])])
        elif i is None:
            return Equation(left, rule, None, result, equal_to=f"{sign}{the.error}[{j}]")
        return Equation(left, rule, term, result, self.write)

    def update(self, n: int, j: int, i: int | None, lr: Scalar, new: Scalar) -> Equation:
        the, layer = self.letters[n], self.computed.layers[n]
        weight, descends = self.typical_weight(n, i is None), self.convention.objective_sign > 0
        rule = f"new {weight} = {weight} {'−' if descends else '+'} η "
        rule += f"∂{self.convention.objective}/∂{weight}"
        if self.other_paths(n, j, i) is None:
            rule += f" = {weight} {'+' if self.convention.error_sign < 0 else '−'} η "
            rule += generic(the.error, the.unit)
            rule += "" if i is None else f" {generic(the.input, the.source)}"
        old, gradient = operand(entry(layer.weight, layer.bias, j, i)), self.gradient_of(n, j, i)
        rate = operand(lr) if isinstance(lr, Value) else literal(number(lr, 12), lr)
        step, move = product(rate, operand(gradient)), ops.sub if descends else ops.add
        slips: list[Slip] = [
            (["That is the weight as it was: no step is taken."], old.node),
            (["The sign is wrong: that step goes the other way."], move(old.node, -step.node)),
            (formula("The factor η is left out.", self.notation), move(old.node, gradient)),
        ]
        pieces = [*old.pieces, " − " if descends else " + ", *step.pieces]
        term = Term(pieces, move(old.node, step.node), (), slips)
        left = f"new {self.weight_name(n, j, i)}"
        return Equation(left, rule, term, new, self.write, before=old.node)


def _is_bracketed(text: str) -> bool:
    """Whether one pair of brackets encloses the whole of `text`."""
    depths = np.cumsum([(c == "(") - (c == ")") for c in text])
    return text.startswith("(") and bool(depths[:-1].all())
