"""Mathematics as a list of pieces, which can be set as text, HTML or LaTeX, or by Typst."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from html import escape

from ...engine.value import Value
from .canvas import printable
from .numbers import MOST_DIGITS, Number, Scalar, calculate

_LETTER, _UPRIGHT = "[A-Za-zδΔηℓΣσ]", "ΣΔσ"
_SYMBOL = rf"({_LETTER})((?:\^\(\d+\)|\^T)*)(?:_([a-z0-9]+))?(?:\[([\d,]+)\])?"
_PIECE = re.compile(rf"∂({_SYMBOL})/∂({_SYMBOL})|(?<![\w.’]){_SYMBOL}(?![^\W²]|’)")
_INDEXED = re.compile(r"([A-Za-z]+?)(\d*)(?:_([ijk][ijk\d]*))?\[(\d+(?:,\d+)*)\]")


@dataclass(frozen=True)
class Symbol:
    """A variable, with the `text` that stands for it where nothing can be raised or lowered."""

    text: str
    base: str
    sub: str = ""
    sup: str = ""
    italic: bool = True


@dataclass(frozen=True)
class Fraction:
    over: Formula
    under: Formula


@dataclass(frozen=True)
class Matrix:
    rows: Sequence[Sequence[str | Number]]
    caption: Formula  # its name and shape


@dataclass(frozen=True, eq=False)
class Worked:
    """A formula with its numbers put in, and the equals signs around it.

    Each check pairs a printed result with the node that computes it from these numbers. They get
    the fewest digits with which a calculator gives every result. If none do, = becomes ≈.
    """

    pieces: Formula
    checks: Sequence[tuple[Number, Value]]
    digits: int

    @property
    def operands(self) -> list[Scalar]:
        return [x.source for x in numbers_in(self.pieces)]

    def printed(self) -> Formula:
        operands = self.operands
        for digits in range(self.digits, MOST_DIGITS + 1):
            if all(x.agrees_with(calculate(node, operands, digits)) for x, node in self.checks):
                return [_with_digits(piece, digits) for piece in self.pieces]
        return [" ≈ " if x == " = " else _with_digits(x, self.digits) for x in self.pieces]


@dataclass(frozen=True, eq=False)
class Answer:
    """A number that a step works out, and that a quiz asks for."""

    name: str
    left: Formula  # what it is the value of
    number: Number
    slips: Sequence[tuple[Formula, Value]] = ()  # each mistake in words, and what it would give

    def printed(self) -> dict[str, str]:
        return {"kind": "Answer", "text": self.number.printed()}


@dataclass(frozen=True, eq=False)
class BySign:
    """Words that depend on a number: if it is positive, if it is zero, and otherwise."""

    source: Value
    texts: tuple[str, str, str]

    def printed(self) -> str:
        return self.texts[0 if 0 < self.source.data < math.inf else 2 if self.source.data else 1]


Piece = str | Symbol | Fraction | Matrix | Number | Worked | Answer | BySign
Formula = Sequence[Piece]


def numbers_in(pieces: Formula) -> Iterator[Number]:
    for piece in pieces:
        if isinstance(piece, Number):
            yield piece
        elif isinstance(piece, Matrix):
            yield from numbers_in([cell for row in piece.rows for cell in row])


def _with_digits(piece: Piece, digits: int) -> Piece:
    def cell(x: str | Number) -> str | Number:
        return x if isinstance(x, str) else replace(x, digits=digits)

    if isinstance(piece, Matrix):
        return replace(piece, rows=[list(map(cell, row)) for row in piece.rows])
    return cell(piece) if isinstance(piece, Number) else piece


@dataclass(frozen=True)
class Notation:
    """How a lecturer wants things written."""

    digits: int = 3
    loss_digits: int = 4  # of the loss and the new weights, whose changes are small
    first_index: int = 0
    symbols: Mapping[str, str] = field(default_factory=dict)  # other letters for ours

    def symbol(self, base: str, sup: str, letters: str, index: str) -> Symbol:
        base = self.symbols.get(base, base)
        letters = "".join(self.symbols.get(c, c) for c in letters)
        index = ",".join(str(int(i) + self.first_index) for i in index.split(",") if i)
        text = base + sup + f"_{letters}" * bool(letters) + f"[{index}]" * bool(index)
        is_italic = len(base) == 1 and base not in _UPRIGHT
        return Symbol(text, base, _subscript(letters, index), sup.replace("^", ""), is_italic)


USUAL = Notation()


def formula(text: str, notation: Notation = USUAL) -> list[Piece]:
    """Read our own notation, such as `∂E/∂w_jk[1,0] = −e_k z_j` or `W^(2)^T`."""
    pieces: list[Piece] = []
    start = 0
    for match in _PIECE.finditer(text):
        pieces.append(text[start : match.start()])
        if over := match[1]:
            pieces.append(derivative(formula(over, notation), formula(match[6], notation)))
        else:
            pieces.append(notation.symbol(*match.groups("")[10:]))
        start = match.end()
    return [piece for piece in (*pieces, text[start:]) if piece]


def label(name: str) -> Piece:
    """A node's name. A lone letter or an array's element is mathematics; the rest is text."""
    if match := _INDEXED.fullmatch(name):
        base, layer, letters, index = match.groups("")
        sup = f"({layer})" if layer else ""
        return Symbol(name, base, _subscript(letters, index), sup, len(base) == 1)
    return Symbol(name, name, italic=name not in _UPRIGHT) if re.fullmatch(_LETTER, name) else name


def with_labels(text: str, names: Iterable[str]) -> list[Piece]:
    """`text`, in which each of `names` is set as a label."""
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    parts = re.split(rf"(?<![A-Za-z0-9_])({longest_first})(?![A-Za-z0-9_])", text)
    return [label(part) if i % 2 else part for i, part in enumerate(parts) if part]


def derivative(over: Formula, under: Formula) -> Fraction:
    return Fraction(["∂", *over], ["∂", *under])


def joined(formulas: Iterable[Formula], between: str) -> list[Piece]:
    return [piece for each in formulas for piece in (between, *each)][1:]


def _subscript(letters: str, index: str) -> str:
    """w_ij[0,1] runs from unit i0 to unit j1. The layers before i, named i2 and i3, get primes."""
    layers = [a + "′" * (int(n or 1) - 1) for a, n in re.findall(r"(\D)(\d*)", letters)]
    numbers = index.split(",") if index else []
    if len(layers) == len(numbers):
        return ",".join(map(str.__add__, layers, numbers))
    return ",".join(filter(None, ["".join(layers), *numbers]))


def plain(pieces: Formula) -> str:
    def one(piece: Piece) -> str:
        match piece:
            case Symbol(text=text):
                return text
            case Fraction(over, under):
                return f"{plain(over)}/{plain(under)}"
            case Matrix(rows, _):
                return f"[{'; '.join(' '.join(map(one, row)) for row in rows)}]"
            case Worked():
                return plain(piece.printed())
            case Answer(number=x):
                return x.printed()
            case Number() | BySign():
                return piece.printed()
        return piece

    return "".join(map(one, pieces))


def as_text(text: str) -> str:
    return escape(printable(text))


def html(
    pieces: Formula,
    protect: Callable[[str], str] = as_text,
    attributes: Callable[[Piece], str] | None = None,
) -> str:
    """The pieces as HTML for formula.css. `protect` keeps text from being read as markup.

    With `attributes`, each piece that depends on numbers gets an element with those attributes.
    """

    def inner(parts: Formula) -> str:
        return "".join(map(one, parts))

    def marked(piece: Piece, content: str) -> str:
        return f"<span {attributes(piece)}>{content}</span>" if attributes else content

    def one(piece: Piece) -> str:
        match piece:
            case Symbol(_, base, sub, sup, italic):
                scripts = f"<sup>{sup}</sup>" * bool(sup) + f"<sub>{sub}</sub>" * bool(sub)
                scripts = f'<span class="scripts">{scripts}</span>' if sub and sup else scripts
                return (f"<i>{protect(base)}</i>" if italic else protect(base)) + scripts
            case Fraction(over, under):
                parts = f"<span>{inner(over)}</span><span>{inner(under)}</span>"
                return f'<span class="fraction">{parts}</span>'
            case Matrix(rows, caption):
                cells = "".join(f"<span>{one(cell)}</span>" for row in rows for cell in row)
                grid = f'<span class="grid" style="--columns:{len(rows[0])}">{cells}</span>'
                return f'<span class="matrix">{grid}<small>{inner(caption)}</small></span>'
            case Worked():
                return marked(piece, inner(piece.printed()))
            case Answer(number=x):
                return marked(piece, one(x))
            case Number() | BySign():
                return marked(piece, protect(piece.printed()))
        return protect(piece)

    return inner(pieces)
