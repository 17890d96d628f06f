"""The closed forms, proved on symbols."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..engine import ops
from ..engine.arrays import Array, array, objects
from ..engine.derivatives.gradients import gradients
from ..engine.extras import require
from ..engine.op import Op, primitive
from ..engine.reals import show
from . import closed_forms
from .networks import SigmoidSoftmaxNetwork, SquaredErrorNetwork, TextbookNetwork
from .symbols import expressions

MAX_WEIGHTS, MAX_WIDTH = 150, 10


class Identity(NamedTuple):
    """One term: its symbol, the textbook's formula, the engine's, and whether they are the same."""

    symbol: Any
    formula: Any
    engine: Any
    holds: bool


@dataclass(frozen=True, repr=False)
class Proof:
    """What `prove` returns: its `identities`, and `ok` if all of them hold."""

    claim: str
    identities: list[Identity]

    @property
    def ok(self) -> bool:
        return all(identity.holds for identity in self.identities)

    def __bool__(self) -> bool:
        return self.ok

    def _verdict(self) -> str:
        held = sum(identity.holds for identity in self.identities)
        count = f"{held} of {len(self.identities)} identities hold"
        return f"{'Proved' if self.ok else 'NOT proved'}: {count} {self.claim}"

    def __repr__(self) -> str:
        lines = [
            f"{i.symbol} = {i.formula}"
            + ("" if i.holds else f"   FALSE: the engine has {i.engine}")
            for i in self.identities
        ]
        return "\n".join([*lines, self._verdict()])

    def _repr_latex_(self) -> str:
        sympy = require("sympy", "symbolic")
        symbols = {s for i in self.identities for s in (i.symbol, *i.formula.free_symbols)}
        names = {symbol: _latex_name(str(symbol)) for symbol in symbols}
        rows = []
        for symbol, formula, _, holds in self.identities:
            sign, mark = ("=", r"\checkmark") if holds else (r"\ne", "")
            rows.append(
                f"{names[symbol]} &{sign} {sympy.latex(formula, symbol_names=names)} &&{mark}"
            )
        table = r" \\ ".join(rows)
        return rf"$$\begin{{aligned}} {table} \end{{aligned}}$$ {self._verdict()}"


def _latex_name(name: str) -> str:
    """w_jk[0,1] with a subscript, and dE_dw_jk[0,1] as a partial derivative."""
    if name[:4] in ("dE_d", "dl_d"):
        top = "E" if name[1] == "E" else r"\ell"
        return rf"\partial {top} / \partial {_latex_name(name[4:])}"
    name = re.sub(r"^([dD]elta)", r"\\\1", name).replace("logits", r"\text{logit}")
    return re.sub(r"_(\w+\[.*)|\[(.*)\]", r"_{\1\2}", name)


def prove(net: TextbookNetwork) -> Proof:
    """Prove with SymPy that the engine's gradients equal the textbook's formulas.

    The proof holds for every network of this shape. Weights, inputs and targets are symbols, each
    unit of a squared-error network has an unspecified activation, and of a softmax target it is
    known only that it sums to 1.

    Parameters
    ----------
    net : SquaredErrorNetwork or SigmoidSoftmaxNetwork
        Only its shape is used. It may have up to 150 weights, and 10 units in a layer.

    Returns
    -------
    Proof
        It prints its `identities`, and is true, as is its `ok`, if all of them hold.

    Examples
    --------
    >>> ag.prove(ag.SquaredErrorNetwork([2, 2, 1])).ok
    True
    """
    if not isinstance(net, TextbookNetwork):
        raise TypeError(
            f"net must be a SquaredErrorNetwork or SigmoidSoftmaxNetwork, not {show(net)}"
        )
    if len(net.parameters()) > MAX_WEIGHTS or max(net.sizes) > MAX_WIDTH:
        raise ValueError(
            f"{net} is too large to prove: the limits are {MAX_WEIGHTS} weights, and {MAX_WIDTH} "
            "units in a layer. Prove a narrower one, and use ag.verify on this one"
        )
    x, t = array(np.ones(net.sizes[0])), array(np.ones(net.sizes[-1]) / net.sizes[-1])
    net.terms(x, t)  # which refuses a subclass that is no longer the textbook's network
    if net.source_first:
        claim = "for any weights, inputs and targets, and any g in each unit"
    else:
        claim = "for any weights and inputs, and any target that sums to 1"
    return Proof(claim, list(_identities(_generic_network(net), x, t)))


def _symbols(name: str, shape: tuple[int, ...]) -> Any:
    names = [name + (str(list(i)).replace(" ", "") if i else "") for i in np.ndindex(shape)]
    return np.array([require("sympy", "symbolic").Symbol(name) for name in names]).reshape(shape)


def _textbook_formulas(
    net: TextbookNetwork, weights: dict[str, Any], x: Any, t: Any, sigma: Any
) -> dict[str, Any]:
    """Each term's formula, written with the symbols of the terms before it."""
    sympy, formulas = require("sympy", "symbolic"), {}

    def let(name: str, formula: Any) -> Any:
        formulas[name] = np.array(formula)
        return _symbols(name, np.shape(formula))

    def g(n: int, x: Any, prime: str = "") -> Any:
        units = zip(net.layers[n].activations, x)
        return np.array([sympy.Function(f"g{prime}{str(g_j)[1:]}")(x_j) for g_j, x_j in units])

    def softmax(logits: Any) -> Any:
        exponentials = np.vectorize(sympy.exp)(logits)
        return exponentials / exponentials.sum()

    if net.source_first:
        closed_forms.squared_error(net.notation, weights, x, t, g, partial(g, prime="'"), let)
    else:
        closed_forms.sigmoid_softmax(net.notation, weights, x, t, np.vectorize(sigma), softmax, let)
    return formulas


def _identities(net: TextbookNetwork, x: Array, t: Array) -> Iterator[Identity]:
    """Net inputs and error terms become symbols, which keeps every formula one layer long."""
    layers, sigma = net.notation, require("sympy", "symbolic").Function("sigma")
    engine = net.read_graph(x, t, gradients)
    x_symbols, t_symbols = _symbols(layers[0].input, x.shape), _symbols("t", t.shape)
    symbol_of = dict(zip([*x, *t], [*x_symbols, *t_symbols]))
    weights = {}
    for layer in layers:
        symbol_of |= dict(zip(engine[layer.net], _symbols(layer.net, engine[layer.net].shape)))
        for name in layer.weight, layer.bias:
            if (group := getattr(net, name)) is not None:
                weights[name] = _symbols(name, group.shape)
                symbol_of |= dict(zip(group.flat, weights[name].flat))

    known = {} if net.source_first else {t_symbols[-1]: 1 - t_symbols[:-1].sum()}
    functions = {ops.sigmoid: sigma, ops.shift: lambda *xs: xs[0]}
    for name, formulas in _textbook_formulas(net, weights, x_symbols, t_symbols, sigma).items():
        nodes = list(objects(engine[name], name).flat)
        is_net, own = nodes[0] in symbol_of, set(nodes)
        others = {node: symbol for node, symbol in symbol_of.items() if node not in own}
        written = expressions(nodes, others, functions)
        for symbol, formula, node in zip(_symbols(name, formulas.shape).flat, formulas.flat, nodes):
            by_engine, by_book = written[node].xreplace(known), formula.xreplace(known)
            yield Identity(symbol, formula, by_engine, _is_zero(by_engine - by_book, sigma))
            if any(name == layer.error for layer in layers):
                symbol_of[node.operands[1]] = -symbol  # an error term is -1 times a gradient
            elif not is_net:
                known[symbol] = by_book


def _generic_network(net: TextbookNetwork) -> TextbookNetwork:
    """A network of the same shape, whose activations, if it may choose them, are unspecified."""
    if not net.source_first:
        return SigmoidSoftmaxNetwork(net.sizes, rng=0)

    def unspecified(name: str) -> Op:  # the numbers that these ops compute are never read
        slope = Op(f"g'{name[1:]}", math.cos, None)
        return primitive(name, math.sin, lambda y, x: slope(x))

    *hidden, top = (
        [unspecified(f"g{layer.net[1:]}[{j}]") for j in range(width)]
        for layer, width in zip(net.notation, net.sizes[1:])
    )
    return SquaredErrorNetwork(net.sizes, hidden, top, net.layers[0].bias is not None, rng=0)


def _is_zero(difference: Any, sigma: Any) -> bool:
    """Exact: with each exponential as an unknown, this is a ratio of polynomials."""
    sympy = require("sympy", "symbolic")
    difference = difference.replace(sigma, lambda x: 1 / (1 + sympy.exp(-x)))
    difference = difference.xreplace({e: e.expand() for e in difference.atoms(sympy.exp)})
    atoms = difference.atoms(sympy.Function)
    powers = {a: a.args[0].as_coeff_Mul() for a in atoms if a.func is sympy.exp}
    unknowns = {a: sympy.Symbol(str(a)) for a in atoms}
    unknowns |= {a: sympy.Symbol(f"exp({x})") ** n for a, (n, x) in powers.items()}
    difference = difference.xreplace(unknowns)
    if difference == 0:
        return True
    ratios, *_ = sympy.field(list(difference.free_symbols), sympy.QQ)
    return not ratios(difference)
