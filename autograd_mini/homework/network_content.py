"""What a network's sheet says. The working is the walkthrough's own."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from ..nn.losses import binary_cross_entropy_with_logits
from ..textbook.passes import Model, Pass
from ..viz.common.canvas import LINE, MUTED
from ..viz.common.formula import Formula, formula
from ..viz.common.labels import number, plural
from ..viz.common.scene import Label, Line, Shape, straight
from ..viz.drawings.figure import Figure, generic
from ..viz.lesson.working import Equation, Working, entry, minus
from .attempt import GIVEN_DIGITS
from .content import Box, Content, Given, Section, box_name, decimals

_Named = list[tuple[str, Equation]]  # each with its box's name


def network_content(model: Model, computed: Pass, lr: float | None) -> Content:
    work = Working(model, computed, decimals)
    alt = f"A fully connected network, with layers of {', '.join(map(str, model.net.sizes))} units."
    task, givens = _task(work, lr), _givens(model, computed)
    return Content(task, _figure(model, computed), alt, givens, _sections(work, lr))


def rules_of(model: Model, computed: Pass, lr: float | None) -> dict[str, str]:
    """The formula of each answer."""
    return {
        name: ", ".join(dict.fromkeys(equation.rule for _, equation in equations))
        for name, equations in _equations(Working(model, computed), lr).items()
    }


def _equations(work: Working, lr: float | None) -> dict[str, _Named]:
    """The equations behind each answer, in the order of its elements."""
    convention = work.convention
    equations = {convention.objective_name: [(convention.objective_name, work.loss())]}
    moved = work.model.updated_weights(work.computed, lr or 0.0)

    def add(name: str, index: tuple[int, ...], equation: Equation) -> None:
        equations.setdefault(name, []).append((box_name(name, index), equation))

    for n, (names, layer) in enumerate(zip(convention.names, work.computed.layers)):
        weight = layer.weight.T if convention.source_first else layer.weight
        biases = () if layer.bias is None else np.ndindex(layer.bias.shape)
        for j in range(len(layer.net)):
            add(names.net, (j,), work.net(n, j))
            add(names.output, (j,), work.output(n, j))
            add(names.error, (j,), work.error(n, j))
        for index in *np.ndindex(weight.shape), *biases:
            j, *source = index[::-1] if convention.source_first else index
            i = source[0] if source else None
            add(names.d_weight if source else names.d_bias, index, work.gradient(n, j, i))
            if lr is not None:
                update = work.update(n, j, i, lr, entry(*moved[n], j, i))
                add(f"new_{names.weight if source else names.bias}", index, update)
    return equations


def _section(part: str, title: str, equations: _Named, notes: Iterable[str] = ()) -> Section:
    short = [" = ".join(e.rule.split(" = ")[:2]) for _, e in equations]  # one form is enough
    rules = dict.fromkeys([*short, *filter(None, notes)])
    boxes = [
        Box(name, formula(e.left), formula(e.numbers), e.value, is_wide="[" not in name)
        for name, e in equations
    ]
    return Section(part, title, list(map(formula, rules)), boxes)


def _sections(work: Working, lr: float | None) -> list[Section]:
    equations, convention = _equations(work, lr), work.convention
    forward: _Named = []
    slopes = []
    for n, the in enumerate(convention.names):
        nets, outputs = equations[the.net], equations[the.output]
        # A softmax needs all its net inputs first.
        forward += nets + outputs if work.is_softmax(n) else chain(*zip(nets, outputs))
        slopes += [work.slope_note(n, j) for j in range(len(nets))]
    errors, gradients, updates = [], [], []
    for the in reversed(convention.names):
        errors += equations[the.error]
        gradients += equations[the.d_weight] + equations.get(the.d_bias, [])
        updates += equations.get(f"new_{the.weight}", []) + equations.get(f"new_{the.bias}", [])
    return [
        _section("forward", "The forward pass", forward + equations[convention.objective_name]),
        _section("errors", "The error terms", errors, slopes),
        _section("gradients", "The gradients", gradients),
        _section("update", "The update", updates),
    ]


def _figure(model: Model, computed: Pass) -> list[Shape]:
    """Where it would be crowded, the weights stand only among the givens."""
    depth, is_roomy = len(computed.layers), len(computed.layers) <= 2
    down = max(66, min(110, 200 / max(model.net.sizes)))
    figure = Figure(model, split=is_roomy, across=min(400, 590 / depth), down=down)
    shapes = figure.targets(computed.t.tolist())
    for i, x in enumerate(computed.layers[0].input):
        shapes += *figure.unit(0, i, number(x, GIVEN_DIGITS)), figure.input_name(i)
    for column in range(depth + 1):
        shapes.append(
            Label((column * figure.across, figure.top), [[figure.role(column)]], None, MUTED)
        )
    for n, layer in enumerate(computed.layers):
        shapes.append(figure.weight_heading(n))
        for j, i in figure.pairs(n):
            shapes.append(Line(straight(*figure.ends(n, j, i)), LINE))
            if is_roomy and layer.weight.size <= 6:
                shapes.append(figure.on_wire(n, j, i, number(layer.weight[j, i], GIVEN_DIGITS)))
        for j in figure.shown(n + 1):
            shapes += figure.unit(n + 1, j)
            if is_roomy and layer.bias is not None:
                shapes.append(figure.bias(n, j, layer.bias[j], GIVEN_DIGITS))
    return shapes


def _givens(model: Model, computed: Pass) -> list[Given]:
    letters = model.convention.letters
    arrays = {letters[0].input: computed.layers[0].input}
    for the, layer in zip(letters, computed.layers):
        arrays[the.weight] = layer.weight.T if model.convention.source_first else layer.weight
        arrays |= {} if layer.bias is None else {the.bias: layer.bias}
    givens = []
    for name, numbers in (arrays | {"t": computed.t}).items():
        rows: list[list[tuple[Formula, str]]] = [[] for _ in numbers]
        for index, x in np.ndenumerate(numbers):
            rows[index[0]].append((formula(box_name(name, index)), number(x, GIVEN_DIGITS)))
        givens.append(Given(formula(name), rows))
    return givens


def _task(work: Working, lr: float | None) -> list[Formula]:
    """It must define the whole problem, even with no figure and no formulas."""
    convention, sizes = work.convention, work.model.net.sizes
    layers, errors = [f"{plural(sizes[0], 'input')} {work.letters[0].input}"], []
    for n, the in enumerate(work.letters):
        net = generic(the.net, the.unit)
        rules = [work.output(n, j).rule for j in range(sizes[n + 1])]
        outputs = rules[0] if len(set(rules)) == 1 else f"in turn {', '.join(rules)}"
        units = plural(sizes[n + 1], "output unit" if n == work.last else "hidden unit")
        layers.append(f"{units} with net input {net} and output {outputs}")
        slope = f"{minus(convention.gradient_sign)}∂{convention.objective}/∂{net}"
        errors.append(f"{generic(the.error, the.unit)} = {slope}")
    first = "source" if convention.source_first else "destination"
    objective = "loss" if convention.objective_sign > 0 else "log-likelihood"
    has_logs = work.model.is_softmax or work.model.loss is binary_cross_entropy_with_logits
    task = [
        f"The network has {'; then '.join(layers)}.",
        f"Weights have the {first} index first.",
        f"The {objective} is {work.loss().rule}{', where log is natural' * has_logs}.",
        f"The error terms are {', '.join(reversed(errors))}.",
    ]
    if "σ" in "".join(task):
        task.append("As usual, σ(x) = 1 / (1 + exp(−x)).")
    if lr is not None:
        way = "down" if convention.objective_sign > 0 else "up"
        task.append(f"The update is one step {way} the gradient, with η = {number(lr, 12)}.")
    return list(map(formula, task))
