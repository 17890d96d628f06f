"""Marking a script: a verdict on each box, and the marks that it earns."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..engine.reals import Floats
from .attempt import Slip
from .comparison import Comparison, Mask
from .content import box_names
from .marks import Marks
from .problem import Numbers, Problem, flat
from .reading import Script
from .slips import ADVICE

_UNROUNDED = 6  # decimal places to which a program's answers are taken at their word
_ROUNDED_CREDIT = 0.95  # for the right method with a decimal place too few
# Follow-through is earned in full if this share of the steps that use the sheet's own numbers is
# sound. It falls to nothing at the share that another sheet's script reaches by luck.
_SOUND_SHARE, _LUCKY_SHARE = 0.5, 0.2
_OTHER_GIVENS = Slip("", ("givens",), lambda x, _: x.elementwise(lambda w: w * (1.5 + w * w / 9)))


@np.errstate(all="ignore")
def mark(
    problem: Problem, given: Numbers, script: Script, points: Mapping[str, float], digits: int
) -> Marks:
    answers = script.numbers
    name_of = np.array([name for name, x in answers.items() for _ in x.flat])
    part_of = np.array(list(map(problem.parts(given).get, name_of)))
    # What a box holds if nothing is done: the old weight in an update, and otherwise 0.
    untouched = flat(
        {name: given.get(name.removeprefix("new_"), 0 * x) for name, x in answers.items()}
    )

    comparison = _at_its_precision(problem, given, answers, digits)
    follow_through = _follow_through(comparison, part_of == "update")
    verdicts = _verdicts(comparison, untouched, follow_through > 0)
    if comparison.digits < digits:
        is_precise = Comparison(problem, given, answers, digits).is_right
        is_coarse = (verdicts == "right") & ~is_precise
        verdicts[is_coarse] = np.where(comparison.is_consistent, "rounded", "wrong")[is_coarse]
    slips = [slip.name for slip in comparison.diagnosis.slips]
    for name in sorted(script.transposed):
        if (
            "wrong" not in verdicts[name_of == name]
            or not comparison.unexplained(comparison.diagnosis).any()
        ):
            slips.append("transposed")
        verdicts[name_of == name] = "wrong"
    verdicts[flat(script.unreadable)] = "unreadable"

    worth = {"right": 1, "follows": follow_through, "rounded": _ROUNDED_CREDIT * follow_through}
    credit = np.array([worth.get(verdict, 0.0) for verdict in verdicts])
    guesses = _guesses(comparison, untouched, verdicts, part_of)
    credit[guesses] = 0

    first = np.flatnonzero(verdicts == "wrong")[:1]
    first_error = box_names(answers)[first[0]] if len(first) else None
    slips = list(dict.fromkeys(slips))
    advice = [
        *(f"The first error is in {first_error}. Look again at {problem.rule(given, name)}"
          for name in name_of[first].tolist()),
        *(f'Slip, "{name}": {ADVICE[name]}' for name in slips),
        *script.notes,
    ]  # fmt: skip
    advice += _reasons(comparison, verdicts, follow_through, guesses, digits)
    return Marks(
        verdicts={
            name: verdicts[name_of == name].reshape(x.shape)[()] for name, x in answers.items()
        },
        points=dict(points),
        earned={part: x * float(credit[part_of == part].mean()) for part, x in points.items()},
        follow_through=follow_through,
        slips=slips,
        first_error=first_error,
        advice=advice,
    )


def _reasons(
    comparison: Comparison, verdicts: np.ndarray, follow_through: float, guesses: Mask, digits: int
) -> Iterator[str]:
    """Why steps that look right earned less than their marks."""
    if "rounded" in verdicts:
        yield f"Keep {digits} decimal places at every step."
    if follow_through < 1 and (comparison.is_consistent & (verdicts != "right")).any():
        amount = "only part of their marks" if follow_through else "no marks"
        yield f"Few steps use this sheet's numbers, so answers that follow earn {amount}."
    if follow_through and (comparison.is_consistent & (verdicts == "wrong")).any():
        yield (
            "Some answers are marked wrong though they fit your earlier numbers: with those "
            "numbers, doing nothing or making a slip would give the same."
        )
    if guesses.any():
        yield (
            "A 0, a 1, an unchanged weight or a repeated number earns marks only if half of the "
            "other answers in its part do."
        )


def _has_at_most(numbers: Floats, decimals: int) -> Mask:
    return abs(numbers - numbers.round(decimals)) < 1e-12


def _at_its_precision(
    problem: Problem, given: Numbers, answers: Numbers, digits: int
) -> Comparison:
    """The script is read at the decimal places that it was worked to, if not those asked for."""
    written = flat(answers)
    # A slip too small to show in a pencil's digits still shows in a program's.
    if not _has_at_most(written[~np.isnan(written)], _UNROUNDED).all():
        exact = Comparison(problem, given, answers, max(digits, _UNROUNDED))
        if not exact.unexplained(exact.diagnosis).any():
            return exact
    comparison = Comparison(problem, given, answers, digits)
    needs_all = comparison.is_answered & ~_has_at_most(
        comparison.from_own.value.round(digits), digits - 1
    )
    is_short = _has_at_most(written, digits - 1)
    cut_short = needs_all & is_short & ~comparison.is_consistent
    is_all_short = comparison.is_answered.sum() == is_short.sum() > 3
    if digits > 2 and cut_short.sum() >= (1 if is_all_short else max(2, needs_all.sum() / 8)):
        coarse = Comparison(problem, given, answers, digits - 1)
        if coarse.is_consistent[cut_short].mean() >= 0.5:
            return coarse
    return comparison


def _follow_through(comparison: Comparison, is_update: Mask) -> float:
    """How far the script was worked from this sheet, from 0 to 1.

    Most steps, such as z = σ(x), are as consistent in a neighbour's script as in an honest one.
    The evidence lies in the steps that would come out otherwise with other givens. An update can
    be done on any invented gradient, so it counts only against a script.
    """
    change = abs(comparison.with_slips(_OTHER_GIVENS).value - comparison.from_own.value)
    is_zero = abs(comparison.written) <= comparison.from_own.error
    uses_givens = comparison.is_answered & ~is_update & ~(change <= comparison.from_own.error)
    uses_givens &= ~(is_zero & comparison.is_right)
    is_sound = comparison.is_right | (comparison.is_consistent | comparison.diagnosis.fits) & (
        is_update | ~is_zero
    )
    sound = comparison.evidence @ (uses_givens & is_sound)
    unsound = max((uses_givens & ~is_sound).sum() - 0.5, 0)  # one error is partly forgiven
    bad_updates = (is_update & comparison.is_answered & ~is_sound).sum() / max(is_update.sum(), 1)
    share = sound / max(sound + unsound, 0.5) / (1 + 0.6 * bad_updates)
    return round(float(np.interp(share, (_LUCKY_SHARE, _SOUND_SHARE), (0, 1))), 6)


def _verdicts(comparison: Comparison, untouched: Floats, may_follow: bool) -> np.ndarray:
    # Rounding errors add up, so a slip's result can lie within the tolerance of a late answer.
    is_right = comparison.is_right & (comparison.is_consistent | ~comparison.diagnosis.fits)
    follows = comparison.is_consistent & ~is_right & may_follow
    # A step shows the method only if it gives something other than doing nothing, or a slip.
    follows &= abs(comparison.from_own.value - untouched) > comparison.from_own.error
    follows &= ~comparison.hides_a_slip(follows)
    kinds = {"right": is_right, "follows": follows, "wrong": comparison.is_answered}
    return np.select(list(kinds.values()), list(kinds), "blank").astype(object)


def _guesses(
    comparison: Comparison, untouched: Floats, verdicts: np.ndarray, part_of: np.ndarray
) -> Mask:
    """Boxes that a guess would fill as well, in parts whose other boxes do not show the work.

    A part that has no other boxes goes the way of the part before it.
    """
    is_credited = np.isin(verdicts, ("right", "follows", "rounded"))
    if (
        len(set(comparison.written)) == 1 and not comparison.is_right.all()
    ):  # one number in every box
        return is_credited
    is_explained = ~is_credited & (comparison.is_consistent | comparison.diagnosis.fits)
    sizes = abs(comparison.written)
    repeats = (sizes[:, None] == sizes[~is_credited & ~is_explained]).sum(axis=1)
    is_easy = is_credited & (
        (abs(comparison.written - untouched) <= comparison.from_givens.error)
        | (comparison.written == 1)
        | (repeats >= 2)
    )
    is_evidence = ~is_easy & ~is_explained
    guesses, evidence = np.zeros_like(is_easy), is_credited[is_evidence]
    for part in dict.fromkeys(part_of):
        if (others := (part_of == part) & is_evidence).any():
            evidence = is_credited[others]
        if 2 * evidence.sum() < len(evidence):
            guesses |= is_easy & (part_of == part)
    return np.asarray(guesses)
