"""Derivatives of functions: `grad` and its relatives."""

from collections.abc import Callable
from typing import Any

from ..arrays import objects, pack, result
from ..graph import leaves_under, numbers_of
from ..reals import show, to_count
from ..value import Value, clock, sort
from .gradients import derivatives, jacobian_as_values
from .jacobians import hessian_of, jacobian_of, private_gradient

Function = Callable[..., Any]


def value_and_grad(f: Function, argnum: int = 0, *, detach: bool = False) -> Function:
    """Like `grad`, but the function returns `(f(x), gradient)`: SciPy's `jac=True`."""
    return _Derivative("value_and_grad", f, argnum, detach)


def grad(f: Function, argnum: int = 0, *, detach: bool = False) -> Function:
    """The gradient of `f` by its argument number `argnum`, a number or an array-like.

    It is given in floats, in that argument's shape. If `f` depends on Values made before the call,
    such as a model's weights, it is given in Values, unless `detach` is set.

    >>> ag.grad(lambda x: x[0] * x[1] ** 2)([3, 2])
    array([ 4., 12.])
    >>> ag.grad(ag.grad(lambda x: x**3))(2.0)
    12.0
    """
    return _Derivative("grad", f, argnum, detach)


def jacobian(f: Function, argnum: int = 0, *, detach: bool = False) -> Function:
    """Like `grad`, for an `f` that returns an array. The shape is the output's, then x's."""
    return _Derivative("jacobian", f, argnum, detach)


def hessian(f: Function, argnum: int = 0, *, detach: bool = False) -> Function:
    """Like `grad`, for second derivatives. The shape is the input's, twice."""
    return _Derivative("hessian", f, argnum, detach)


class _Derivative:
    """What the four functions above return. It is a class so that it pickles."""

    def __init__(self, kind: str, f: Function, argnum: int, detach: bool) -> None:
        if not callable(f):
            hint = ": ag.gradients takes an existing graph" if isinstance(f, Value) else ""
            raise TypeError(f"f must be a function, not {show(f)}{hint}")
        self.kind, self.__wrapped__, self.detach = kind, f, detach
        self.argnum = to_count(argnum, "argnum", least=0)
        self.__name__ = f"{kind}({getattr(f, '__name__', 'f')})"

    def __call__(self, *args: Any, **options: Any) -> Any:
        kind, f, argnum = self.kind, self.__wrapped__, self.argnum
        if argnum >= len(args):
            raise TypeError(f"argnum={argnum}, but {len(args)} arguments came by position")
        start = next(clock)
        point = objects(args[argnum], f"argument {argnum}")
        # Nodes of their own keep this level apart from any other that uses the same Values.
        xs = [Value(x) if type(x) is float else +x for x in point.ravel().tolist()]
        x = pack(xs, point.shape) if point.ndim else xs[0]
        output = f(*args[:argnum], x, *args[argnum + 1 :], **options)
        ys, shape = [output], ()
        if type(output) is not Value:
            output = objects(output, "the result of f")
            ys, shape = list(output.flat), output.shape if kind == "jacobian" else ()
        if kind != "jacobian" and len(ys) != 1:
            raise ValueError(
                f"{kind} needs an f that returns one number, not shape {output.shape}: "
                "use ag.jacobian, or sum the result"
            )
        shape = (point.shape if kind == "hessian" else shape) + point.shape

        roots = [y for y in ys if type(y) is not float]
        nested = any(x.op for x in xs)
        order = [] if nested else sort(roots)
        leaves = leaves_under(order) + [y for y in roots if y.op is None]
        nested = nested or any(leaf._born < start for leaf in leaves)
        if nested and not self.detach:
            rows = derivatives(ys[0], xs, given=xs) if kind == "hessian" else ys
            found = result(jacobian_as_values(rows, xs), shape)
            return (ys[0], found) if kind == "value_and_grad" else found

        if kind == "hessian":
            matrix = hessian_of(ys[0], xs, check=nested)
        elif len(ys) == len(roots) == 1 and not nested:
            matrix = private_gradient(roots[0], order, leaves, xs)
        else:
            matrix = jacobian_of(ys, xs)
        found = matrix.reshape(shape) if shape else matrix.item()
        return (numbers_of(ys)[0], found) if kind == "value_and_grad" else found
