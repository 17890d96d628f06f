"""The textbook's names for each layer's quantities, and the formula behind each."""

from itertools import pairwise
from typing import Any, NamedTuple


class Terms(dict[str, Any]):
    """Arrays by their textbook names, as `terms.e_k` or `terms["e_k"]`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"no term {name!r}; there are {', '.join(self)}")
        return self[name]


class LayerNames(NamedTuple):
    """What one layer's quantities are called in `Terms`."""

    input: str
    weight: str
    bias: str
    net: str
    output: str
    error: str
    d_weight: str
    d_bias: str
    formulas: tuple[str, str, str]  # of the last three


def squared_error_names(depth: int) -> list[LayerNames]:
    """Counted back from the output, the layers of units are k, j, i, i2, i3 and so on."""
    units = ["k", "j", "i", *(f"i{n}" for n in range(2, depth))][depth::-1]
    names = []
    for (i, j), k in zip(pairwise(units), [*units[2:], None]):
        error = f"g′(x_{j}) Σ_{k} w_{j}{k} e_{k}" if k else "(t_k − z_k) g′(x_k)"
        keys = f"z_{i} w_{i}{j} b_{j} x_{j} z_{j} e_{j} dE_dw_{i}{j} dE_db_{j}".split()
        names.append(LayerNames._make([*keys, (error, f"−e_{j} z_{i}", f"−e_{j}")]))
    return names


def sigmoid_softmax_names(depth: int) -> list[LayerNames]:
    """Counted back from the output, the hidden layers are h, h2, h3 and so on."""
    suffixes = ["", *map(str, range(2, depth))][: depth - 1]
    inputs = [*(f"h{n}" for n in suffixes), "x"]
    source = f"{inputs[0]}_{'j' if suffixes else 'r'}"
    keys = f"{inputs[0]} V a logits p delta_c dl_dV dl_da".split()
    names = [LayerNames._make([*keys, ("t_c − p_c", f"δ_c {source}", "δ_c")])]
    above = "Σ_c V_cj δ_c"
    for n, x in zip(suffixes, inputs[1:]):
        keys = f"{x} W{n} b{n} u{n} h{n} Delta_j{n} dl_dW{n} dl_db{n}".split()
        formulas = f"h{n}_j (1 − h{n}_j) {above}", f"Δ{n}_j {x}_r", f"Δ{n}_j"
        names.insert(0, LayerNames._make([*keys, formulas]))
        above = f"Σ_m W{n}_mj Δ{n}_m"
    return names
