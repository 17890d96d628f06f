"""Notebook 1: the chain rule by hand."""

from math import cos, sin, tanh

from ... import engine as ag
from ..numeric import NumberExercise

_z = tanh(0.6)
_dL_du = ag.grad(lambda u: (1 - ag.tanh(u)) ** 2)(0.6)

EXERCISES = {
    "1.1": NumberExercise(
        ag.grad(lambda a: ag.sin(a**2))(1.5),
        [
            (cos(2.25), "That is the sine's slope alone. The square has one too."),
            (3, "That is the square's slope alone, unless your cosine is in degrees, not radians."),
            (cos(3), "The square's slope is inside the cosine. Slopes multiply."),
            (cos(2.25) + 3, "The two slopes are added. Along a chain, they multiply."),
            (cos(1.5) * 3, "The sine's slope is taken at a. Its input is a²."),
            (cos(2.25) * 1.5, "The square's slope is not a."),
            (cos(2.25) * 2, "The square's slope is not 2: it depends on a."),
            (cos(2.25) * 2.25, "That multiplies by the square itself, not by its slope."),
            (sin(2.25), "That is y itself, not its derivative."),
            (sin(2.25) * 3, "That multiplies by the sine itself, not by its slope."),
            (
                2 * sin(1.5) * cos(1.5),
                "That is the derivative of (sin a)². Here a is squared first.",
            ),
        ],
        "To test an answer, nudge a by 0.001 and see how far y moves.",
    ),
    "1.2": NumberExercise(
        _dL_du * 0.35,
        [
            (_dL_du * 2, "That is ∂L/∂w. How far does u move when x does?"),
            (_dL_du / 2, "That divides by x. How far does u move when x does?"),
            (_dL_du, "That is ∂L/∂u, which stops one link short of x."),
            (0.35, "That is ∂u/∂x, the last link alone."),
            (_dL_du + 0.35, "The last slope is added. Along a chain, slopes multiply."),
            (_dL_du * (0.35 - 0.1), "The bias is in the last slope, but it does not move with x."),
            (-2 * (1 - _z) * 0.35, "That skips the link through tanh."),
        ],
        "To test an answer, nudge x: `loss` takes it as its third argument.",
    ),
    "1.3": NumberExercise(
        ag.grad(lambda v: v[0] * v[1] + v[0])([3, 4]),
        [
            ([4, 3], "That has a's route through the product, but a has another."),
            ([1, 3], "That has a's direct route, but a has another."),
            ([3, 5], "Those are the right numbers in the wrong order: ∂y/∂a comes first."),
            ([4, 4], "In a product, an operand's slope is not that operand itself."),
            ([3, 4], "Those are a and b themselves, not the slopes."),
            ([5, 4], "∂y/∂a is right. But b does not move the lone a, so it has only one route."),
            ([5, 6], "∂y/∂a is right. But the lone a does not move with b, so it adds nothing."),
            ([7, 3], "Both of a's routes are there, but the direct one has slope 1, not a."),
        ],
        "To test an answer, raise a by 1 and see how far y moves. Then do the same with b.",
    ),
    "1.4": NumberExercise(
        4 - 0.1 * ag.grad(lambda w: (w - 7) ** 2)(4),
        [
            (3.4, "That step goes away from the minimum at 7. Which way is downhill?"),
            (4.3, "That step is half as long as it should be. The square's slope has a 2 in it."),
            (10, "That steps by the whole gradient, without the learning rate."),
            (4.1, "That steps by the learning rate alone, without the gradient's size."),
            (3.7, "That step goes away from the minimum at 7, and the square's slope lacks its 2."),
            *((4 + step, "That steps by the loss, not by its gradient.") for step in (0.9, -0.9)),
            (-6, "That is the gradient. Where does the step take w?"),
            (0.6, "That is the length of the step. Where does w end?"),
            (4, "That is where w starts. Where does it end?"),
            (7, "That is the minimum, which one step does not reach."),
        ],
        "To test an answer, run the loop above once on this loss.",
    ),
}
