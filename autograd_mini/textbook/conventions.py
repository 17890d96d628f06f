"""Three ways to write backpropagation down: the two textbook networks', and the common one."""

from typing import NamedTuple

from .notation import LayerNames, sigmoid_softmax_names, squared_error_names


class Letters(NamedTuple):
    """One layer's quantities as they are printed, and the indices that run over its units."""

    input: str
    weight: str
    bias: str
    net: str
    output: str
    error: str
    source: str  # the index of its inputs
    unit: str


class Convention(NamedTuple):
    """Names and signs. Both signs are relative to the loss, which training descends."""

    names: list[LayerNames]
    letters: list[Letters]
    objective_name: str
    objective: str  # as it is printed
    objective_sign: int
    error_sign: int  # an error term is this times ∂loss/∂(net input)
    source_first: bool = False

    @property
    def gradient_sign(self) -> int:
        """A weight's gradient is this times its unit's error term times its input."""
        return self.objective_sign * self.error_sign


def squared_error_convention(depth: int) -> Convention:
    names = squared_error_names(depth)
    letters = [Letters._make([*layer[:6], layer.input[2:], layer.output[2:]]) for layer in names]
    return Convention(names, letters, "E", "E", 1, -1, source_first=True)


def sigmoid_softmax_convention(depth: int) -> Convention:
    letters, below = [], "x"
    for n in range(depth - 1, 0, -1):
        up = f"^({n})" if n > 1 else ""
        letters.append(Letters._make([below, *(stem + up for stem in "WbuhΔ"), "r", "j"]))
        below = "h" + up
    letters.append(Letters(below, "V", "a", "s", "p", "δ", "j" if letters else "r", "c"))
    return Convention(sigmoid_softmax_names(depth), letters, "l", "ℓ", -1, -1)


def common_convention(depth: int, ends_in_softmax: bool) -> Convention:
    """Net inputs z, outputs a and δ = ∂L/∂z, with the layers numbered from 1."""
    names: list[LayerNames] = []
    letters: list[Letters] = []
    for n in range(1, depth + 1):
        output, printed = ("p", "p") if ends_in_softmax and n == depth else (f"a{n}", f"a^({n})")
        keys = [f"W{n}", f"b{n}", f"z{n}", output, f"delta{n}", f"dL_dW{n}", f"dL_db{n}"]
        formulas = f"∂L/∂z{n}", f"δ{n}_j a{n - 1}_i", f"δ{n}_j"
        names.append(LayerNames._make([names[-1].output if names else "x", *keys, formulas]))
        W, b, z, delta = (f"{stem}^({n})" for stem in "Wbzδ")
        below = letters[-1].output if letters else "x"
        letters.append(Letters(below, W, b, z, printed, delta, "i", "j"))
    return Convention(names, letters, "L", "L", 1, 1)
