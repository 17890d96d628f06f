"""NumPy's functions whose own code would fail on Values, or give another number."""

import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import ops
from ..observer import observer
from . import linalg
from .array import array, pack
from .broadcasting import along, matmul
from .reading import floats, objects, vector
from .ufuncs import unsupported


def refuse_nan(has_nan: Any, what: str) -> None:
    if has_nan:
        raise ValueError(f"{what} of Values cannot take a NaN: drop it first, as a[~np.isnan(a)]")


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    lo = next(x for x in (a_min, min, -math.inf) if x is not None)
    return ops.clip(a, lo, next(x for x in (a_max, max, math.inf) if x is not None))


def _where(test: Any, *branches: Any) -> Any:
    if not branches:
        return np.nonzero(test)
    return ops.where(*(objects(x, "the input of where") for x in (test, *branches)))


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for test, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(test, choice, default)
    return default


def _dot(a: Any, b: Any) -> Any:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        return np.multiply(a, b)
    return np.matmul(a, b) if np.ndim(b) <= 2 else np.tensordot(a, b, (-1, -2))


def _nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    posinf = sys.float_info.max if posinf is None else posinf
    neginf = -sys.float_info.max if neginf is None else neginf
    return _select([ops.ne(x, x), x == math.inf, x == -math.inf], [nan, posinf, neginf], x)


def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    x, xp, fp = array(x), pack(vector(xp, "xp")), pack(vector(fp, "fp"))
    knots = floats(xp, "xp") if observer.get() is None else xp
    if len(xp) != len(fp) or len(xp) < 2 or not np.all(knots[1:] >= knots[:-1]):
        raise ValueError("np.interp of Values needs two or more xp, in order, and as many fp")
    i = np.searchsorted(knots[1:-1], x, "right")
    x0, x1, f0, f1 = xp[i], xp[1:][i], fp[i], fp[1:][i]
    inside = f0 + ops.where(ops.eq(x1, x0), 1.0, ops.div(x - x0, x1 - x0)) * (f1 - f0)
    ends = [fp[0] if left is None else left, fp[-1] if right is None else right]
    return _select([x < xp[0], x > xp[-1]], ends, inside)


def _gradient(f: Any, *spacings: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    f = array(f)
    axes = list(range(f.ndim) if axis is None else np.atleast_1d(axis))
    spacings = spacings * len(axes) if len(spacings) == 1 else spacings or (1.0,) * len(axes)
    slopes = []
    for one, spacing in zip(axes, spacings, strict=True):
        line, n = np.moveaxis(f, one, -1), f.shape[one]
        unit, points = (1.0, [np.asarray(spacing, float)]) if np.ndim(spacing) else (spacing, [])
        first = np.clip(np.arange(n) - 1, 0, max(n - 3, 0))
        total: Any = 0.0
        # A difference weighs three neighbours. That of a comb with every third tooth is one weight.
        for k in range(min(n, 3)):
            weights = np.gradient(1.0 * (np.arange(n) % 3 == k), *points, edge_order=edge_order)
            total += _where(weights, line[..., first + (k - first) % 3] * weights, 0.0)
        slopes.append(np.moveaxis(total / unit, -1, one))
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


def _linspace(
    start: Any,
    stop: Any,
    num: Any = 50,
    endpoint: Any = True,
    retstep: Any = False,
    *,
    axis: Any = 0,
) -> Any:
    shares, step = np.linspace(0, 1, num, endpoint, retstep=True)
    points = np.multiply.outer(shares, array(stop) - start) + start
    if endpoint and num > 1:
        points[-1] = stop
    points = np.moveaxis(points, 0, axis)
    return (points, ops.sub(stop, start) * step) if retstep else points


def _geomspace(start: Any, stop: Any, num: Any = 50, endpoint: Any = True) -> Any:
    sign = ops.sign(start)
    points = np.exp(_linspace(ops.log(sign * start), ops.log(sign * stop), num, endpoint))
    if endpoint and num > 1:
        points[-1] = sign * stop
    points[:1] = sign * start
    return sign * points


def _setdiff1d(a: Any, b: Any, assume_unique: Any = False) -> Any:
    distinct = array(a).ravel() if assume_unique else np.unique(array(a))
    return distinct[np.isin(distinct, b, invert=True)]


def _cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    tables = [array(table) for table in (m, y) if table is not None]
    rows = np.vstack([table if rowvar else table.T for table in tables])
    centred = rows - along(ops.mean, rows, 1, keepdims=True)
    count = rows.shape[1] - (not bias if ddof is None else ddof)
    return (matmul(centred, centred.T) / count).squeeze()[()]


def _corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariance = _cov(x, y, rowvar)
    spread = ops.sqrt(np.diag(covariance) if np.ndim(covariance) else covariance)
    return covariance / np.multiply.outer(spread, spread)


def _in_order(line: Sequence[Any]) -> list[Any]:
    if (tracer := observer.get()) is not None:
        return list(tracer.in_order(line))
    numbers = floats(line, "a")
    refuse_nan(np.isnan(numbers).any(), "a median, quantile or percentile")
    return [line[i] for i in numbers.argsort(kind="stable")]


def _quantile(
    a: Any, q: Any, axis: Any = None, *, method: Any = "linear", keepdims: bool = False
) -> Any:
    if np.ndim(q):
        return array([_quantile(a, each, axis, method=method, keepdims=keepdims) for each in q])

    def of(*line: Any) -> Any:
        place, share = divmod(np.quantile(np.arange(len(line)), float(q), method=method), 1)
        below, *above = _in_order(line)[int(place) :][:2]
        return below * (1 - share) + above[0] * share if share else +below

    return along(of, a, axis, keepdims)


def _skipping_nan(reduction: Any, blank: float) -> Callable[..., Any]:
    return lambda a, *args, **options: reduction(_where(ops.ne(a, a), blank, a), *args, **options)


def _nanmean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    count = along(ops.sum, ops.eq(a, a), axis, keepdims)
    return OURS[np.nansum](a, axis, keepdims=keepdims) / count


def _nanmedian(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    def of(*line: Any) -> Any:
        known = [x for x in line if x == x]
        return _quantile(known, 0.5) if known else line[0]

    return along(of, a, axis, keepdims)


def _nanvar(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    known = ops.eq(a, a)
    deviations = _where(known, a - _nanmean(a, axis, keepdims=True), 0.0)
    count = ops.relu(along(ops.sum, known, axis, keepdims) - ddof)
    return along(ops.sum, deviations**2, axis, keepdims) / count


def _nanstd(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Any:
    return linalg.root_of_squares(_nanvar(a, axis, ddof=ddof, keepdims=keepdims))


def _round(a: Any, decimals: Any = 0) -> Any:
    raise TypeError(
        "np.round cannot take Values, since it has no slope: write np.floor(a + 0.5) in a "
        "calculation, or a.data.round(3) to look at the numbers"
    )


def _partition(a: Any, kth: Any, axis: Any = -1) -> Any:
    return np.take_along_axis(a, np.argpartition(a, kth, axis), axis)


def _copyto(dst: Any, src: Any, casting: Any = None, where: Any = True) -> None:
    if dst.dtype != object:
        raise unsupported("np.copyto, into a float array,")
    dst[...] = src if where is True else _where(where, src, dst)


OURS: dict[Any, Callable[..., Any]] = {
    np.clip: _clip, np.where: _where, np.select: _select, np.dot: _dot, np.interp: _interp,
    np.nan_to_num: _nan_to_num, np.gradient: _gradient, np.cov: _cov, np.corrcoef: _corrcoef,
    np.copy: lambda a, order="K", subok=True: array(a).copy(order)[()], np.copyto: _copyto,
    np.round: _round, np.around: _round, np.partition: _partition, np.quantile: _quantile,
    np.percentile: lambda a, q, *args, **options: _quantile(a, np.divide(q, 100), *args, **options),
    np.median: lambda a, axis=None, *, keepdims=False: _quantile(a, 0.5, axis, keepdims=keepdims),
    np.nansum: _skipping_nan(np.sum, 0), np.nancumsum: _skipping_nan(np.cumsum, 0),
    np.nanprod: _skipping_nan(np.prod, 1), np.nancumprod: _skipping_nan(np.cumprod, 1),
    np.nanmax: lambda a, axis=None, *, keepdims=False: np.fmax.reduce(a, axis, keepdims=keepdims),
    np.nanmin: lambda a, axis=None, *, keepdims=False: np.fmin.reduce(a, axis, keepdims=keepdims),
    np.nanmedian: _nanmedian, np.nanmean: _nanmean, np.nanvar: _nanvar, np.nanstd: _nanstd,
    np.std: lambda a, *args, **options: linalg.root_of_squares(np.var(a, *args, **options)),
    np.linspace: _linspace, np.geomspace: _geomspace, np.setdiff1d: _setdiff1d,
    np.isneginf: lambda x: x == -math.inf, np.isposinf: lambda x: x == math.inf,
    np.linalg.norm: linalg.norm, np.linalg.solve: linalg.solve, np.linalg.inv: linalg.inv,
    np.linalg.det: linalg.det, np.linalg.slogdet: linalg.slogdet,
    np.linalg.cholesky: linalg.cholesky,
}  # fmt: skip

# These give positions, counts or truths, which have no gradient. So they run on the numbers.
ON_NUMBERS = {
    np.allclose, np.argmax, np.argmin, np.argpartition, np.argsort, np.argwhere, np.array_equal,
    np.array_equiv, np.count_nonzero, np.digitize, np.flatnonzero, np.isclose, np.isin,
    np.nanargmax, np.nanargmin, np.nonzero, np.searchsorted,
}  # fmt: skip
