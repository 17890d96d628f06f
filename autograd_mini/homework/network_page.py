"""What goes on a network's page. The working is the walkthrough's own."""

from collections.abc import Iterable

from ..textbook.passes import Model, Pass
from ..viz.canvas import LINE
from ..viz.figure import Figure, generic
from ..viz.formula import Formula, Piece, formula
from ..viz.lesson.matrices import matrix
from ..viz.lesson.working import Equation, Working, entry
from ..viz.scene import Line, Shape, straight
from ..viz.words import number
from .problem import GIVEN_DIGITS, Layout, Row, Section, decimals


def _equations(work: Working, lr: float | None) -> dict[str, list[Equation]]:
    """The equations behind each answer, in the order of its elements."""
    convention, found = work.convention, {work.convention.objective_name: [work.loss()]}
    moved = work.model.stepped(work.done, lr or 0.0)
    for n, (names, layer) in enumerate(zip(convention.names, work.done.layers)):
        units, sources = map(range, layer.weight.shape)
        for name, equation in (
            (names.net, work.net),
            (names.output, work.output),
            (names.error, work.error),
        ):
            found[name] = [equation(n, j) for j in units]
        pairs = [(j, i) for j in units for i in sources]
        weights = sorted(pairs, key=lambda pair: pair[::-1]) if convention.source_first else pairs
        biases = [] if layer.bias is None else [(j, None) for j in units]
        for name, gradient, each in (
            (names.weight, names.d_weight, weights),
            (names.bias, names.d_bias, biases),
        ):
            found[gradient] = [work.gradient(n, j, i) for j, i in each]
            if lr is not None:
                found[f"new_{name}"] = [
                    work.update(n, j, i, lr, entry(*moved[n], j, i)) for j, i in each
                ]
    return found


def rules_by_name(model: Model, done: Pass, lr: float | None) -> dict[str, str]:
    found = _equations(Working(model, done), lr)
    return {name: ", ".join(dict.fromkeys(e.rule for e in each)) for name, each in found.items()}


def _section(
    title: str, equations: list[Equation], columns: int, notes: Iterable[str] = ()
) -> Section:
    rules = dict.fromkeys(
        [*(" = ".join(e.rule.split(" = ")[:2]) for e in equations), *filter(None, notes)]
    )
    rows = [Row(formula(e.left), formula(e.numbers), e.value) for e in equations]
    return Section(title, list(map(formula, rules)), rows, columns)


def _figure(model: Model, done: Pass) -> list[Shape]:
    figure = Figure(model, split=True, down=min(130, 290 / max(model.net.sizes)))
    shapes = figure.headings() + figure.targets(done.t.tolist())
    for i, x in enumerate(done.layers[0].input):
        shapes += *figure.unit(0, i, number(x, GIVEN_DIGITS)), figure.input_name(i)
    for n, layer in enumerate(done.layers):
        shapes.append(figure.weight_heading(n))
        for j, i in figure.pairs(n):
            shapes.append(Line(straight(*figure.ends(n, j, i)), LINE))
            if figure.is_numbered(n):
                shapes.append(figure.on_wire(n, j, i, number(layer.weight[j, i], GIVEN_DIGITS)))
        for j in figure.shown(n + 1):
            shapes += figure.unit(n + 1, j)
            shapes += [] if layer.bias is None else [figure.bias(n, j, layer.bias[j], GIVEN_DIGITS)]
    return shapes


def _givens(model: Model, done: Pass) -> Formula:
    letters = model.convention.letters
    arrays = [(letters[0].input, done.layers[0].input)]
    for the, layer in zip(letters, done.layers):
        arrays.append(
            (the.weight, layer.weight.T if model.convention.source_first else layer.weight)
        )
        arrays += [] if layer.bias is None else [(the.bias, layer.bias)]
    pieces: list[Piece] = []
    for name, numbers in [*arrays, ("t", done.t)]:
        pieces += matrix(name, numbers, GIVEN_DIGITS, most=len(numbers) + numbers.size), "   "
    return pieces


def network_layout(model: Model, done: Pass, lr: float | None) -> Layout:
    work, names = Working(model, done, decimals), model.convention.names
    found, backwards = _equations(work, lr), names[::-1]
    forward = [e for the in names for pair in zip(found[the.net], found[the.output]) for e in pair]
    errors = [e for the in backwards for e in found[the.error]]
    slopes = [
        work.slope_note(n, j) for n, layer in enumerate(done.layers) for j in range(len(layer.net))
    ]
    gradients = [e for the in backwards for e in found[the.d_weight] + found[the.d_bias]]
    columns = 2 if len(gradients) <= 12 else 3 if len(gradients) <= 24 else 4
    sections = [
        _section("The forward pass", forward, 2),
        _section("The loss" if model.convention.objective_sign > 0 else "The log-likelihood",
                 found[model.convention.objective_name], 1),
        _section("The error terms", errors, 1 if len(errors) < 5 else 2, slopes),
        _section("The gradients", gradients, columns),
    ]  # fmt: skip
    if lr is not None:
        updates = [
            e for the in backwards for e in found[f"new_{the.weight}"] + found[f"new_{the.bias}"]
        ]
        sections.append(_section("The update", updates, columns))

    # The sheet must fix the loss and the error terms' sign, even when it gives no formulas.
    convention, the = model.convention, model.convention.letters[-1]
    sign = "−" if convention.gradient_sign < 0 else ""
    first = "source" if convention.source_first else "destination"
    error, net = generic(the.error, the.unit), generic(the.net, the.unit)
    task = (
        f"Take {work.loss().rule} and {error} = {sign}∂{convention.objective}/∂{net}, and find "
        f"every gradient. Weights have the {first} index first."
    )
    if lr is not None:
        way = "down" if convention.objective_sign > 0 else "up"
        task += f" Then take one step {way} the gradient, with η = {number(lr, 12)}."
    return Layout(formula(task), _figure(model, done), _givens(model, done), sections)
