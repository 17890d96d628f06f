"""Simulated students on drawn sheets. For a whole class: VARIANTS=200 pytest tests/homework."""

import os
import re
from functools import cache
from itertools import combinations

import numpy as np
import pytest
import students
from students import exact, pencil

import autograd_mini as ag

VARIANTS = range(int(os.environ.get("VARIANTS", "2")))
COMMON = ["sign", "factor", "one path", "slope at the output", "no upstream"]
NETWORK = [*COMMON, "no hidden slope", "transposed", "updated too early"]
KINDS = {
    "squared error": (
        (ag.SquaredErrorNetwork([2, 2, 2]), {"lr": 0.5}),
        students.squared_error,
        [*NETWORK, "no output slope"],
    ),
    "softmax": (
        (ag.SigmoidSoftmaxNetwork([2, 3, 3]), {"lr": 0.5}),
        students.sigmoid_softmax,
        [*NETWORK, "softmax twice"],
    ),
    "mlp": (
        (ag.nn.MLP([3, 2, 2]), {"lr": 0.5, "loss": ag.nn.mse_loss}),
        students.tanh_mean_square,
        NETWORK,
    ),
    "function": (
        (lambda a, b, c: (c - ag.sigmoid(a * b)) ** 2 + a * c, {}),
        students.circuit,
        [*COMMON, "no output slope"],
    ),
}
every_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def sheets(kind):
    subject, options = KINDS[kind][0]
    return [ag.worksheet(subject, **options, rng=n) for n in VARIANTS]


def script(kind, sheet, slips=(), r=pencil):
    return KINDS[kind][1](sheet.given, 0.5, slips, r)


def gradients(answers):
    return {name: x for name, x in answers.items() if re.match(r"d._d|d_[abc]", name)}


@every_kind
def test_the_numbers_suit_a_pencil_and_the_key_is_right(kind):
    for sheet in sheets(kind):
        given, key = (np.concatenate(list(x.values()), None) for x in (sheet.given, sheet.key))
        assert (given * 2 % 1 == 0).all() and abs(given).max() <= 5 and abs(key).min() > 0.0099
        right = script(kind, sheet, r=exact)
        assert right.keys() == sheet.key.keys()
        assert all(sheet.key[name] == pytest.approx(x) for name, x in right.items())


@every_kind
def test_no_right_script_loses_a_mark(kind):
    for sheet in sheets(kind):
        rounded_last = {name: pencil(x) for name, x in sheet.key.items()}
        for answers in script(kind, sheet), script(kind, sheet, r=exact), rounded_last:
            marks = sheet.mark(answers)
            assert marks.ok and marks.score == 1 and not marks.slips
            assert sheet.mark(gradients(answers)).ok
        assert sheet.mark(script(kind, sheet, r=lambda x: np.round(x, 2)), digits=2).score == 1


@every_kind
def test_every_slip_is_named_from_a_script_and_from_its_gradients_alone(kind):
    missed = []
    for sheet in sheets(kind):
        for slip in KINDS[kind][2]:
            whole, program = script(kind, sheet, [slip]), script(kind, sheet, [slip], exact)
            for n, answers in enumerate([whole, gradients(whole), gradients(program)]):
                if (marks := sheet.mark(answers)).slips != [slip] or marks.ok:
                    missed.append((sheet.student, slip, n, marks.slips))
    assert not missed


@every_kind
def test_two_slips_in_one_script(kind):
    pairs = list(combinations(["sign", "one path", "slope at the output"], 2))
    for n, sheet in enumerate(sheets(kind)):
        pair = pairs[n % len(pairs)]
        assert sorted(sheet.mark(script(kind, sheet, pair)).slips) == sorted(pair), sheet.student


@every_kind
def test_random_answers_get_no_slip(kind):
    rng, named = np.random.default_rng(0), 0
    for n, sheet in enumerate(sheets(kind)):
        answers = {name: pencil(rng.normal(0, 0.3, np.shape(x))) for name, x in sheet.key.items()}
        marks = sheet.mark(gradients(answers) if n % 2 else answers)
        named += bool(marks.slips)
        assert marks.score < 0.2
    assert named <= len(VARIANTS) // 100
