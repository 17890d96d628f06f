"""Forward functions that take more than a line. They use `math` alone, so the kernel can too."""

import math
from math import log


def sigmoid(x: float) -> float:
    e = math.exp(-math.fabs(x))  # never overflows
    return (1.0 if x >= 0 else e) / (1 + e)


def sech2(x: float) -> float:
    e = math.exp(-2 * math.fabs(x))
    return 4 * e / ((1 + e) * (1 + e))


def clip(x: float, lo: float, hi: float) -> float:
    x = x if x > lo or x != x else lo
    return x if x < hi or x != x else hi


def digamma(x: float) -> float:
    """The slope of lgamma: ψ(x) = ψ(x + 10) − Σ 1/(x + k) for k below 10, and a series for that."""
    reflection = 0.0
    if x <= 0.0:  # ψ(x) = ψ(1 − x) − π / tan(πx)
        if not x % 1 > 0:
            return math.nan
        reflection, x = math.pi / math.tan(math.pi * (x % 1 if x % 1 < 0.5 else -(-x % 1))), 1 - x
    u = x * (x + 9.0)  # the terms k and 9 − k have a common denominator
    z = x + 9.5
    pairs = 2.0 / u + 2.0 / (u + 8.0) + 2.0 / (u + 14.0) + 2.0 / (u + 18.0) + 2.0 / (u + 20.0)
    w = 1.0 / (z * z)
    tail = 31 / 8064 + w * (-127 / 30720 + w * (511 / 67584 - w * (1414477 / 67092480)))
    return log(z) + w * (1 / 24 + w * (-7 / 960 + w * tail)) - pairs * (x + 4.5) - reflection


# B(2k) / (2k)!, for the Euler-Maclaurin formula
_BERNOULLI = (
    1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000,
    1 / 74724249600, -3617 / 10670622842880000,
)  # fmt: skip


def polygamma(n: float, x: float) -> float:
    """Derivative n of digamma, which is ±n! Σ (x + k)^−(n + 1) over k = 0, 1, 2 and so on."""
    if not (1 <= n <= 100 and n % 1 == 0):
        return math.nan
    s = n + 1

    def series(start: float) -> float:
        """That sum, from a positive start."""
        total: float = 0.0
        while start < 12 + s:
            total, start = total + start**-s, start + 1
        total += start**-s / 2 + start**-n / n
        factor, power = s * start ** (-s - 1), s
        for coefficient in _BERNOULLI:
            total += coefficient * factor
            factor, power = factor * (power + 1) * (power + 2) / (start * start), power + 2
        return float(total)

    sign = 1.0 if n % 2 else -1.0
    if x > 0:
        return sign * math.gamma(s) * series(x)
    if not x % 1 > 0:  # a pole, or NaN
        return math.nan
    # The terms with x + k < 0, counted outwards from 0, are the difference of two more series.
    negative = series(-x % 1) - series(1 - x)
    return math.gamma(s) * (sign * series(x % 1) + negative)
