"""What the kernel can do to each float in a row: every op of the table, and a few shortcuts."""

from ..engine.op import TABLE, Op
from .steps import Kind

# With these, one exp serves both an activation and its slope.
TAIL, SIGMOID = Kind("q = σ(−|x|)"), Kind("sigmoid from q")
GROWTH, TANH = Kind("m = expm1(2|x|)"), Kind("tanh from m")
TIMES_SIGMOID_SLOPE, TIMES_SECH2 = Kind("times q(1 − q)"), Kind("times sech² from m")
TIMES_SIGN = Kind("times sign")

# Python source, with {0}, {1} and {2} for the operands.
FORMULAS: dict[Op | Kind, str] = {
    **{
        op: f"{op.name}({', '.join(['{0}', '{1}', '{2}'][: len(op.partials)])})"
        for op in TABLE.values()
        if op.partials
    },
    TAIL: "sigmoid(-abs({0}))",
    SIGMOID: "1 - {1} if {0} > 0 else {1}",
    TIMES_SIGMOID_SLOPE: "{0} * ({1} * (1 - {1}))",
    GROWTH: "growth({0})",
    TANH: "copysign({1} / ({1} + 2), {0})",
    TIMES_SECH2: "{0} * (({1} < 1e307) * 4 * (1 / ({1} + 2)) * (1 - 1 / ({1} + 2)))",
    TIMES_SIGN: "{0} * sign({1})",
}
