"""Checking what a lecturer asks for: digits, indices, letters and frozen weights."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...engine.reals import show, to_count
from ...engine.value import Value
from ...nn.module import Module
from ...textbook.passes import Model
from ..common.formula import Notation, Symbol, formula
from ..common.numbers import MOST_DIGITS
from ..drawings.figure import activation_name

_LONGEST_SYMBOL = 8


def checked_precision(precision: Any) -> int:
    if (digits := to_count(precision, "precision")) > MOST_DIGITS:
        raise ValueError(f"precision counts significant digits, up to {MOST_DIGITS}, not {digits}")
    return digits


def network_notation(model: Model, precision: Any, first_index: Any, symbols: Any) -> Notation:
    digits = (3, 4) if precision is None else (checked_precision(precision),) * 2
    first = to_count(first_index, "first_index", least=0)
    return Notation(*digits, first, {} if symbols is None else _checked_symbols(model, symbols))


def _checked_symbols(model: Model, symbols: Any) -> dict[str, str]:
    if not isinstance(symbols, Mapping):
        raise TypeError(f"symbols must be a dict, such as {{'e': 'δ'}}, not {show(symbols)}")
    convention = model.convention
    names = [name for the in convention.letters for name in the[:6]]
    names += [activation_name(g) for layer in model.net.layers for g in set(layer.activations)]
    pieces = formula(" ".join([*names, "t", "η", convention.objective]))
    variables = sorted({piece.base for piece in pieces if isinstance(piece, Symbol)})
    indices = sorted({index[0] for the in convention.letters for index in (the.source, the.unit)})
    for old, new in symbols.items():
        if old not in variables + indices:
            raise ValueError(
                f"symbols renames {old!r}, which this lesson does not use: its letters are "
                f"{' '.join(variables)}, and its indices {' '.join(indices)}"
            )
        if not isinstance(new, str) or not 0 < len(new.strip()) == len(new) <= _LONGEST_SYMBOL:
            raise ValueError(f"the symbol for {old} must be a letter or a short word, not {new!r}")
        if old in indices and not (len(new) == 1 and new.isalpha()):
            raise ValueError(f"the index {old} must become one letter, not {new!r}")
    for letters in variables, indices:
        renamed = [symbols.get(letter, letter) for letter in letters]
        for new in {new for new in renamed if renamed.count(new) > 1}:
            both = " and ".join(old for old, name in zip(letters, renamed) if name == new)
            raise ValueError(f"symbols would write {both} alike, as {new}: rename the other too")
    return dict(symbols)


def frozen_weights(net: Module, frozen: Any) -> set[Value]:
    """The weights in `frozen`: a Value, an array or a Module, or any nesting of those."""
    own, weights = set(net.parameters()), list(_flattened(frozen))
    for weight in weights:
        if not isinstance(weight, Value) or weight not in own:
            raise ValueError(
                "frozen must list this network's own weights, as in frozen=[net.layers[0].bias], "
                f"not {show(weight)}"
            )
    return set(weights)


def _flattened(nest: Any) -> Iterator[Any]:
    if isinstance(nest, Module):
        yield from nest.parameters()
    elif isinstance(nest, np.ndarray):
        yield from nest.ravel().tolist()
    elif isinstance(nest, Iterable) and not isinstance(nest, str):
        for part in nest:
            yield from _flattened(part)
    else:
        yield nest
