"""A network's sheet: its numbers, its key, and its calculation by hand."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from ..engine.arrays import array
from ..engine.graph import adjoints
from ..engine.reals import Floats
from ..nn.layers import MLP
from ..nn.losses import binary_cross_entropy_with_logits, cross_entropy, mse_loss
from ..textbook.passes import Loss, Model, Pass, Weights, value_and_slope
from ..viz.drawings.figure import activation_name
from .attempt import Attempt, Slip
from .content import Content
from .interval import Interval
from .network_content import network_content, rules_of
from .problem import FROM_OUTPUT, SATURATED, Numbers, flat, out_of_range
from .slips import Layer, more_network_slips, network_slips

MOST_WEIGHTS, MOST_UNITS, WIDEST, DEEPEST = 32, 8, 5, 4  # that fit on a page
_WEIGHTS = (-2, -1.5, -1, -0.5, 0.5, 1, 1.5, 2)
_INPUTS = (-2, -1, -0.5, 0.5, 1, 2, 3)


class _Forward(NamedTuple):
    given: dict[str, Interval]
    layers: list[Layer]
    objective: Interval
    upstream: Interval  # the output layer's error terms, before any slope


class NetworkProblem:
    def __init__(self, net: MLP, lr: float | None, loss: Loss | None, inactive: int) -> None:
        _check_size(net)
        original, sizes = Model(net, loss), net.sizes
        self.model = original.with_weights(original.weights())
        self.lr, self.inactive, self.names = lr, inactive, original.convention.names
        self.is_class = self.model.is_softmax or loss is cross_entropy
        self._kinds = [list(map(activation_name, layer.activations)) for layer in net.layers]
        self._value_and_slope = lru_cache(4096)(value_and_slope)
        self._loss_and_slopes = lru_cache(1024)(self._by_the_engine)
        self._has_logs = self.is_class or loss is binary_cross_entropy_with_logits
        self._rules: dict[str, str] = {}
        if inactive > (most := most_inactive(net)):
            raise ValueError(
                f"inactive must be {most} at most for this network: it counts hidden units such "
                "as ReLUs, which have a flat side, and each layer needs one unit that is active"
            )

        self.shapes = {self.names[0].input: (sizes[0],), "t": (sizes[-1],)}
        self.gradients: list[str] = []
        for names, (weight, bias) in zip(self.names, original.weights()):
            self.shapes[names.weight] = self._as_written(weight).shape
            self.gradients.append(names.d_weight)
            if bias is not None:
                self.shapes[names.bias] = bias.shape
                self.gradients.append(names.d_bias)
        self.choices: list[Sequence[float]] = [_INPUTS] * sizes[0]
        _, _, *weight_shapes = self.shapes.values()
        weight_count = sum(map(math.prod, weight_shapes))
        self.choices += [_WEIGHTS] * weight_count
        targets = [
            (0, 1) if g or loss is not mse_loss else (-1, 1, 2) for g in net.layers[-1].activations
        ]
        self.choices += [range(sizes[-1])] if self.is_class else targets

        if len(net.parameters()) < weight_count:
            raise ValueError("a sheet gives each weight its own number, so none may be tied")
        outputs, t = array(np.full(sizes[-1], 0.5)), np.eye(sizes[-1])[0]
        if not adjoints(original.loss_of(outputs, t)).keys().isdisjoint(net.parameters()):
            raise ValueError("a sheet's loss must depend on the outputs alone, with no penalty")

    def _as_written(self, weight: Any) -> Any:
        """A matrix with a row for each unit in the convention's order of indices, or back."""
        if not self.model.convention.source_first:
            return weight
        return weight.transposed() if isinstance(weight, Interval) else weight.T

    def given(self, drawn: Sequence[float]) -> Numbers:
        numbers, given = iter(drawn), {}
        for name, shape in self.shapes.items():
            if name != "t":
                given[name] = np.fromiter(numbers, float, math.prod(shape)).reshape(shape)
        t = np.array(list(numbers), float)
        given["t"] = np.eye(*self.shapes["t"])[round(t[0])] if self.is_class else t
        return {name: given[name] for name in self.shapes}

    def as_it_stands(self, x: Any, t: Any) -> Numbers:
        computed = self.model.run(x, t)
        observation = {self.names[0].input: computed.layers[0].input, "t": computed.t}
        return observation | self._named(self.model.weights(), "")

    def _named(self, weights: Weights, prefix: str) -> Numbers:
        named = {}
        for names, (weight, bias) in zip(self.names, weights):
            named[prefix + names.weight] = self._as_written(weight)
            named |= {} if bias is None else {prefix + names.bias: bias}
        return named

    def _run(self, given: Numbers) -> tuple[Model, Pass]:
        weights = [(self._as_written(given[the.weight]), given.get(the.bias)) for the in self.names]
        model = self.model.with_weights(weights)
        return model, model.run(given[self.names[0].input], given["t"])

    def key(self, given: Numbers) -> Numbers:
        model, computed = self._run(given)
        layers = list(zip(self.names, computed.layers))
        key: Numbers = {}
        for names, layer in layers:
            key |= {names.net: layer.net, names.output: layer.output}
        key[model.convention.objective_name] = computed.objective
        key |= {names.error: layer.error for names, layer in reversed(layers)}
        for names, layer in reversed(layers):
            key[names.d_weight] = self._as_written(layer.d_weight)
            key |= {} if layer.d_bias is None else {names.d_bias: layer.d_bias}
        if self.lr is not None:
            key |= self._named(model.updated_weights(computed, self.lr), "new_")
        return key

    def parts(self, given: Numbers) -> dict[str, str]:
        parts = {self.model.convention.objective_name: "forward"}
        for names in self.names:
            parts |= {names.net: "forward", names.output: "forward", names.error: "errors"}
        parts |= dict.fromkeys(self.gradients, "gradients")
        return parts | {f"new_{name}": "update" for name in given if self.lr is not None}

    def content(self, given: Numbers, asks_update: bool) -> Content:
        return network_content(*self._run(given), self.lr if asks_update else None)

    def rule(self, given: Numbers, name: str) -> str:
        self._rules = self._rules or rules_of(*self._run(given), self.lr)
        return self._rules[name]

    def slips_to_separate(self, given: Numbers) -> list[Slip]:
        return list(network_slips(self.model.net.sizes, self.model.is_softmax, self.lr is not None))

    def slips(self, given: Numbers) -> list[Slip]:
        has_bias = self.names[0].bias in given
        more = more_network_slips(self.lr, has_bias, self._has_logs)
        return [*self.slips_to_separate(given), *more]

    def penalty(self, given: Numbers, answers: Numbers) -> float:
        slopes = [self._g(n, 1, answers[names.net]) for n, names in enumerate(self.names)]
        miscount = 0
        if self.inactive:
            miscount = abs(sum(int((x == 0).sum()) for x in slopes[:-1]) - self.inactive)
            answers = self._beside_inactive_units(given, answers, slopes)
            slopes[:-1] = [x[x != 0] for x in slopes[:-1]]
        slopes += [answers["p"]] if self.model.is_softmax else []
        tiny = 0.01 if len(self.names) < 3 else 0.004
        in_slopes = out_of_range(np.concatenate(slopes), SATURATED, 30)
        return out_of_range(flat(answers), tiny, 30) + in_slopes + 10 * miscount

    def _beside_inactive_units(
        self, given: Numbers, answers: Numbers, slopes: list[Floats]
    ) -> Numbers:
        """The answers that should be neither tiny nor huge, with 1 where an inactive unit gives 0.

        Its error term is replaced by a fifth of what reaches it, so that a missing mask shows.
        """
        answers = dict(answers)
        for names, above, slope in zip(self.names, self.names[1:], slopes):
            is_off = slope == 0
            arriving = answers[above.error] @ self._as_written(given[above.weight])
            answers[names.error] = np.where(is_off, arriving / 5, answers[names.error])
            for name, zeros in (
                (names.output, is_off),
                (names.d_bias, is_off),
                (names.d_weight, self._as_written(is_off[:, None])),
                (above.d_weight, self._as_written(is_off[None, :])),
            ):
                answers |= {name: np.where(zeros, 1, answers[name])} if name in answers else {}
        return answers

    # The calculation by hand

    def _g(self, n: int, order: int, xs: Floats) -> Floats:
        """Layer n's activations, or with `order` 1 their slopes."""
        units = zip(self.model.net.layers[n].activations, xs.tolist())
        return np.array([self._value_and_slope(g, x)[order] for g, x in units])

    def _slope_at(self, n: int, x: Interval) -> Interval:
        return x.elementwise(partial(self._g, n, 1))

    def _short_form(self, n: int, slope: Interval, y: Interval) -> Interval:
        """The slope from the output y, for units that have such a formula, and else `slope`."""

        def from_output(ys: Floats) -> Floats:
            units = zip(self._kinds[n], ys.tolist(), slope.value)
            return np.array([FROM_OUTPUT[g](y) if g in FROM_OUTPUT else s for g, y, s in units])

        return y.elementwise(from_output)

    def _by_the_engine(self, t: tuple[float, ...], outputs: tuple[float, ...]) -> Floats:
        """The loss, and then its derivative by each output."""
        loss = self.model.loss_of(leaves := array(outputs), np.array(t))
        grads = adjoints(loss)
        return np.array([loss.data, *(grads.get(leaf, 0.0) for leaf in leaves)])

    def _loss(
        self, net: Interval, output: Interval, t: Interval, attempt: Attempt
    ) -> tuple[Interval, Interval]:
        """The objective, and the output layer's error terms before any slope."""
        signs, rounded = self.model.convention, attempt.rounded
        if self.model.is_squared_error:
            gap = t - output
            return rounded(gap * gap).sum().times(0.5), gap
        if self.model.is_softmax:
            by_logits = net.apply(lambda s: s - np.logaddexp.reduce(s))
            logs = attempt.either(output.elementwise(np.log), by_logits)
            logs = rounded(attempt.step("logarithm", logs))
            upstream = (output - t).times(signs.error_sign)
            return rounded(t * logs).sum().times(-signs.objective_sign), upstream
        both = output.apply(partial(self._loss_and_slopes, tuple(t.value.tolist())))
        both.error += 2 * attempt.rounding  # for the steps inside it
        if self._has_logs and both.value[0] > 0.7 / len(t.value):  # of a small, rounded probability
            both.error[0] += attempt.rounding * np.exp(min(both.value[0] * len(t.value), 5))
        return attempt.step("logarithm", both[0]), both[1:]

    def _forward(self, given: Numbers, attempt: Attempt) -> _Forward:
        step, read = attempt.step, {name: attempt.given(x) for name, x in given.items()}
        layers, below = [], read[self.names[0].input]
        for n, names in enumerate(self.names):
            weight = step("givens", self._as_written(read[names.weight]))
            net = attempt.rounded(step("forward weights", weight, n) * below).sum()
            if names.bias in read:
                net += step("bias", read[names.bias], n)
            net = attempt.write(names.net, net)
            if self.model.is_softmax and names.output == "p":
                output = _softmax(net, attempt)
            else:
                output = net.elementwise(partial(self._g, n, 0))
            output = attempt.write(names.output, step("activation", output, net))
            slope_at = partial(self._slope_at, n)
            short_form = partial(self._short_form, n, by_net := slope_at(net))
            slope = attempt.either(short_form(output), by_net)
            layers.append(Layer(n, below, weight, net, output, slope, slope_at, short_form))
            below = output
        return _Forward(read, layers, *self._loss(net, output, read["t"], attempt))

    @np.errstate(all="ignore")
    def work(self, given: Numbers, attempt: Attempt) -> dict[str, Interval]:
        signs, step, write = self.model.convention, attempt.step, attempt.write
        read, layers, objective, upstream = attempt.forward(partial(self._forward, given, attempt))
        write(signs.objective_name, step("loss", objective))
        upstream = step("output error", upstream, layers[-1])

        def descend(name: str, gradient: Interval, is_bias: bool = False) -> Interval:
            if self.lr is None:
                return read[name]
            change = attempt.rounded(gradient.times(signs.objective_sign * self.lr))
            return write(f"new_{name}", read[name] - step("step", change, is_bias))

        for names, layer in zip(self.names[::-1], layers[::-1]):
            place = "output slope" if layer is layers[-1] else "hidden slope"
            slope = step(place, layer.slope, layer)
            error = write(names.error, attempt.rounded(slope) * upstream)
            signed = step("upstream", error.times(signs.gradient_sign))
            outer = signed[:, None] * step("input", layer.input)
            gradient = self._as_written(step("gradient", outer, layer.n))
            moved = self._as_written(descend(names.weight, write(names.d_weight, gradient)))
            if names.bias in read:
                descend(names.bias, write(names.d_bias, step("bias gradient", signed)), True)
            if layer.n:
                weight = step("backward weights", step("old weights", layer.weight, moved), layer.n)
                sent_back = step("sent back", error, upstream)
                terms = step("paths", attempt.rounded(weight * sent_back[:, None]))
                upstream = step("sum of paths", terms.sum(axis=0))
        return attempt.expected


def most_inactive(net: MLP) -> int:
    """How many hidden units can sit on the flat side of a kink, with one in each layer active."""

    def is_one_sided(g: Any) -> bool:
        return (value_and_slope(g, -3.0)[1] == 0) != (value_and_slope(g, 0.7)[1] == 0)

    layers = [layer.activations for layer in net.layers[:-1]]
    return sum(min(sum(map(is_one_sided, units)), len(units) - 1) for units in layers)


def _softmax(logits: Interval, attempt: Attempt) -> Interval:
    """A student rounds each exponential, and may first take the largest logit from them all."""
    p = logits.apply(lambda s: np.exp(s - np.logaddexp.reduce(s)))
    total = max(min(np.exp(logits.value).sum(), 1), attempt.rounding)
    return Interval(
        p.value, p.error + attempt.rounding * (1 + (len(p.value) - 2) * p.value) / total
    )


def _check_size(net: MLP) -> None:
    sizes = net.sizes
    is_too_wide = max(sizes) > WIDEST or sum(sizes[1:]) > MOST_UNITS or len(sizes) > DEEPEST + 1
    if is_too_wide or len(net.parameters()) > MOST_WEIGHTS:
        raise ValueError(
            f"{net!r} is too large for a page, which holds {MOST_WEIGHTS} weights and biases, and "
            f"{MOST_UNITS} units after the inputs in up to {DEEPEST} layers of {WIDEST}: set a "
            "smaller network, such as [2, 3, 2]"
        )
