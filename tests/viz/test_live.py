"""The live page, held to Python in a real browser."""

import itertools
import math
import re
from html import unescape
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest

import autograd_mini as ag
from autograd_mini import Value
from autograd_mini.engine.op import TABLE
from autograd_mini.viz.common import pages
from autograd_mini.viz.common.formula import html
from autograd_mini.viz.common.labels import number
from autograd_mini.viz.common.scene import Label
from autograd_mini.viz.lesson import on_network
from autograd_mini.viz.lesson.live import ops_in_javascript, replay

pytestmark = pytest.mark.slow
X, T = [0.5, -1], [0, 1]
# For each step: its text, and each label's text and colour, and each line's colour and thickness.
READ = """(fragment) => {
  history.replaceState(null, "", fragment);
  dispatchEvent(new Event("hashchange"));
  const all = (selector) => [...document.querySelectorAll(selector)];
  return Array.from({ length: +slider.max }, (_, n) => {
    slider.value = n + 1;
    slider.oninput();
    return {
      text: all("#title, #lines > div").map((e) => e.textContent),
      labels: all(".label").map((e) => [e.textContent, e.style.backgroundColor]),
      lines: all("path:not(.flowing)").map((e) => [getComputedStyle(e).stroke, +e.getAttribute("stroke-width")]),
    };
  });
}"""  # noqa: E501


def text_of(*formulas):
    return unescape(re.sub("<[^>]*>", "", "".join(map(html, formulas))))


def rgb(colour):
    return f"rgb{tuple(bytes.fromhex(colour[1:]))}" if colour else "initial"


def as_python_draws_it(walk):
    for n, step in enumerate(walk.steps, 1):
        shapes = [x.fixed() for x in (*walk.scene.shapes(n), *walk.scene.views[n].close_up)]
        yield {
            "text": [text_of(line) for line in (step.title, *step.lines)],
            "labels": [[text_of(*x.lines), rgb(x.fill)] for x in shapes if isinstance(x, Label)],
            "lines": [
                [rgb(x.colour), pytest.approx(x.thickness)]
                for x in shapes
                if not isinstance(x, Label)
            ],
        }


def on_network_with(make, loss=None, inputs="x", is_distribution=False):
    def lesson(rng):
        net = make()
        for p in net.parameters():
            p.data = rng.normal()
        x, lr = rng.normal(size=2), rng.uniform(0.1, 3)
        t = rng.dirichlet([1, 1]) if is_distribution else rng.uniform(size=2)
        numbers = {re.sub(r"^w(\d)", r"W^(\1)", p.label): p.data for p in net.parameters()}
        numbers = {re.sub(r"^b(\d)", r"b^(\1)", name): x for name, x in numbers.items()}
        numbers |= {f"{name}[{i}]": xs[i] for name, xs in ((inputs, x), ("t", t)) for i in (0, 1)}
        return ag.walkthrough_network(net, x, t, lr, loss), numbers | {"η": lr}

    return lesson


def with_a_fan_out(rng):
    x, w = Value(rng.normal(), "x"), Value(rng.normal(), "w")
    h = ag.tanh(x * w)
    y = ag.dot([h, x], [h, 3]) / ag.sigmoid(h + 1) + ag.relu(w) ** 2 + h
    return ag.walkthrough(y), {"x": x.data, "w": w.data}


def penalised():
    net = ag.nn.MLP([2, 2], rng=0)

    def loss(z, t):
        return ag.nn.mse_loss(z, t) + 0.1 * ag.sum([p * p for p in net.parameters()])

    return on_network_with(lambda: net, loss)


LESSONS = {
    "squared error": on_network_with(lambda: ag.SquaredErrorNetwork([2, 3, 2]), inputs="z_i"),
    "softmax": on_network_with(lambda: ag.SigmoidSoftmaxNetwork([2, 3, 2]), is_distribution=True),
    "relu": on_network_with(lambda: ag.nn.MLP([2, 3, 2], ag.relu), ag.nn.mse_loss),
    "fan-out": with_a_fan_out,
    "where": on_network_with(
        lambda: ag.nn.MLP([2, 2, 2], lambda x: ag.where(x > 0, ag.sqrt(x), ag.expm1(x))),
        ag.nn.cross_entropy,
        is_distribution=True,
    ),
    "numpy": on_network_with(lambda: ag.nn.MLP([2, 2]), lambda z, t: np.sum(np.square(z - t)) / 2),
    "binary": on_network_with(lambda: ag.nn.MLP([2, 2]), ag.nn.binary_cross_entropy_with_logits),
    "penalty": penalised(),
}


@pytest.mark.parametrize("name", LESSONS)
def test_every_number_and_colour_of_every_step_is_pythons_at_other_settings(
    visit, monkeypatch, name
):
    # A lesson works through its steepest weight, and these must all take the same one.
    monkeypatch.setattr(on_network._Lesson, "steepest", lambda self, n, pairs: pairs[-1])
    rng, slopes = np.random.default_rng(0), set()
    page = visit(LESSONS[name](rng)[0].html)
    for _ in range(3 if name in ("where", "numpy", "binary", "penalty") else 20):
        walk, numbers = LESSONS[name](rng)
        fragment = "#0" + "".join(f"&{quote(key)}={float(x)!r}" for key, x in numbers.items())
        shown = page.evaluate(READ, fragment)
        for on_page, in_python in zip(shown, as_python_draws_it(walk), strict=True):
            assert on_page == in_python
        slopes.add(tuple(x == 0 for step in walk.steps[:3] for x in step.answers.values()))
    assert name != "relu" or len(slopes) > 4  # its units have switched on and off


def run_script(visit, name, call, argument):
    page = visit('<meta charset="utf-8"><link rel="icon" href="data:,">')
    page.add_script_tag(content=pages.bundle(Path(pages.__file__).with_name(name)))
    return page.evaluate(call, argument)


def test_each_op_in_javascript_is_the_tables(visit):
    edges = [0.0, 1.0, -1.0, 2.0, 0.3, -2.5, 7.0, 40.0, -800.0, 1e-300, 1e200, math.inf, -math.inf]
    edges.append(math.nan)
    assert set(TABLE) - ops_in_javascript() == {"lgamma", "digamma", "polygamma"}
    cases = [
        (name, inputs)
        for name in sorted(ops_in_javascript())
        for count in ([len(TABLE[name].partials)] if TABLE[name].partials else [2, 4])
        for inputs in itertools.product(
            edges if count < 3 else edges[::3] + edges[-1:], repeat=count
        )
    ]
    found = run_script(visit, "ops.js", "cases => cases.map(([op, xs]) => OPS[op](...xs))", cases)
    wrong = [
        (name, inputs, x, right)
        for (name, inputs), x in zip(cases, found, strict=True)
        if x != pytest.approx(right := TABLE[name](*inputs), rel=1e-14, abs=0, nan_ok=True)
    ]
    assert wrong == []


def test_numbers_are_written_as_python_writes_them(visit):
    rng = np.random.default_rng(0)
    xs = (rng.normal(size=300) * 10.0 ** rng.integers(-8, 9, 300)).tolist()
    xs += [n / 32 for n in range(-40, 400, 3)] + [1234.5, 2500.0, 999.6, 99999.7, 999999.7, 1e22]
    xs += [0.0, -0.0, 9.9996e-5, 1e-300, 1.797e308, math.inf, -math.inf, math.nan]
    cases = [(x, digits) for x in xs for digits in (1, 2, 3, 4, 7, 15)]
    found = run_script(visit, "numbers.js", "cases => cases.map((c) => format(...c))", cases)
    assert found == [number(*case) for case in cases]


def mazur():
    net = ag.SquaredErrorNetwork([2, 2, 2])
    net.w_ij, net.w_jk = [[0.15, 0.25], [0.20, 0.30]], [[0.40, 0.50], [0.45, 0.55]]
    net.b_j, net.b_k = 0.35, 0.60
    return ag.walkthrough_network(net, [0.05, 0.1], [0.01, 0.99], 0.5, frozen=[net.b_j, net.b_k])


def cube(at=2):
    return ag.walkthrough(Value(at, "x") ** 3)


def test_typing_dragging_and_arrows_then_the_address_and_reset(visit):
    page = visit(cube().html, fragment="#3")
    start = page.inner_html("#graph .world")
    assert page.is_hidden("#explorer")
    page.click("#graph .editable")
    page.keyboard.type("-1/2")
    assert "grad 0.75" in page.inner_text("#graph") and "0.75" in page.inner_text("#slope-caption")
    page.keyboard.press("ArrowUp")
    assert page.input_value("#typed") == "-0.4" and "grad 0.48" in page.inner_text("#graph")
    box = page.locator("#graph .editable").bounding_box()
    page.mouse.move(box["x"] + 3, box["y"] + 3)
    page.mouse.down()
    page.mouse.move(box["x"] + 143, box["y"] + 3, steps=3)
    page.mouse.up()
    assert "grad 3" in page.inner_text("#graph")
    page.wait_for_function("location.hash === '#3&x=1'")
    page.reload()
    assert "3·1²" in page.inner_text("#lines")
    page.click("#explore")
    page.fill("#typed", "many")
    page.keyboard.press("Enter")
    assert "not a finite number" in page.inner_text("#notice") and page.input_value("#typed") == "1"
    page.click("#reset")
    page.wait_for_function("location.hash === '#3'")
    assert page.inner_html("#graph .world") == start


def test_a_finger_drags_a_number(visit):
    page = visit(cube().html, (820, 1180))
    box, touch = page.locator("#graph .editable").bounding_box(), page.context.new_cdp_session(page)
    for kind, moved in ("touchStart", 0), ("touchMove", 20), ("touchMove", 50), ("touchEnd", None):
        points = [] if moved is None else [{"x": box["x"] + 5 + moved, "y": box["y"] + 5}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function("location.hash === '#0&x=2.5'")
    assert page.evaluate("document.activeElement.id") != "typed"  # or a keyboard would open


def test_taking_the_step_is_the_optimizers_and_a_large_one_blows_up(visit):
    net = ag.nn.MLP([2, 2], rng=0)
    page = visit(
        ag.walkthrough_network(net, X, T, 0.1, ag.nn.mse_loss, frozen=net.layers[0].bias).html
    )
    page.click("#explore")
    sgd = ag.optim.SGD(list(net.layers[0].weight.flat), 0.1)
    for _ in range(5):
        page.click("#take")
        net.zero_grad()
        ag.nn.mse_loss(net(X), T).backward()
        sgd.step()
    loss = number(ag.nn.mse_loss(net(X), T).data)
    assert page.inner_text("#loss-caption") == f"L = {loss} after 5 steps"
    page.fill("#rate", "1e80")
    for _ in range(3):
        page.click("#take")
    assert "inf" in page.inner_text("#loss-caption") and "finite" in page.inner_text("#notice")
    page.fill("#slider", "4")
    assert page.inner_text("#graph .alarm") == "inf"


def test_mazurs_step_in_the_page(visit):
    page = visit(mazur().html)
    page.click("#explore")
    page.click("#take")
    assert "0.291 after 1 step" in page.inner_text("#loss-caption")


def test_a_graphs_leaf_can_be_kept_from_learning(visit):
    page = visit(ag.walkthrough(Value(2, "a") * Value(3, "b")).html)
    page.click("#explore")
    page.uncheck("#learns")
    page.click("#take")
    page.wait_for_function("location.hash === '#0&b=2.8'")


def test_targets_stay_ones_that_the_loss_takes(visit):
    page = visit(ag.walkthrough_network(ag.SigmoidSoftmaxNetwork([2, 3], rng=0), X, 1).html)
    page.click("#explore")
    page.select_option("#leaf", label="t[2]")
    page.fill("#typed", "0.25")
    page.wait_for_function("location.hash === '#0&t[1]=0.75&t[2]=0.25'")
    page.evaluate("location.hash = '#0&t[0]=0.5&q=1'")
    page.wait_for_function("notice.textContent.includes('cannot be set here: q')")
    assert "t0 = 0t" in page.text_content("#graph")

    loss = ag.nn.binary_cross_entropy_with_logits
    page = visit(
        ag.walkthrough_network(ag.nn.MLP([2, 2], rng=0), X, T, loss=loss).html, fragment="#0&t[0]=2"
    )
    assert "does not take such a target" in page.inner_text("#notice")


def test_a_where_keeps_its_branch(visit):
    x = Value(2, "x")
    page = visit(ag.walkthrough(ag.where(x > 0, x**2, -x)).html, fragment="#99&x=3")
    assert "grad 6" in page.inner_text("#graph")
    page.click("#explore")
    page.fill("#typed", "-1")
    assert "other branch" in page.inner_text("#notice") and "grad 6" in page.inner_text("#graph")


def test_new_numbers_are_of_pencil_size_and_keep_a_graph_in_range(visit):
    for walk in mazur(), ag.walkthrough(ag.log(Value(2, "a")) * ag.sqrt(Value(3, "b"))):
        page, seen = visit(walk.html, fragment="#99"), set()
        page.click("#explore")
        for _ in range(4):
            page.click("#fresh")
            page.fill("#slider", "0")
            given = page.locator("#graph .editable").all_text_contents()
            assert all(re.fullmatch(r"−?\d(\.\d)?", x) for x in given)
            page.fill("#slider", str(len(walk.steps)))
            assert "NaN" not in page.inner_text("#graph")
            seen.add(tuple(given))
        assert len(seen) > 1


def on_activation(g, sizes=(2, 2, 2)):
    net = ag.nn.MLP(sizes, g, rng=0)
    return ag.walkthrough_network(net, np.ones(sizes[0]), T, 0.1, ag.nn.mse_loss)


def stale():
    y = (x := Value(2)) * x
    x.data = 3
    return ag.walkthrough(y)


CUBE = ag.primitive("cube", lambda x: x**3, lambda y, x: 3 * float(x) ** 2)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: on_activation(lambda x: x if x > -99 else 0 * x), "has an “if”"),
        (lambda: on_activation(lambda x: x * (x.data > 0)), "by .data"),
        (lambda: on_activation(CUBE), "the primitive cube"),
        (lambda: on_activation(ag.lgamma), "no lgamma"),
        (lambda: on_activation(ag.tanh, (40, 30, 2)), "1,292 weights"),
        (lambda: ag.walkthrough(CUBE(Value(2))), "the primitive cube"),
        (stale, "written after"),
    ],
)
def test_a_recording_says_why_and_still_plays_and_quizzes(visit, make, reason):
    walk = make()
    page = visit(walk.html)
    page.click("#explore")
    assert reason in page.inner_text("#explorer") and not page.locator(".editable").count()
    for on_page, in_python in zip(page.evaluate(READ, "#0"), as_python_draws_it(walk), strict=True):
        assert on_page == in_python
    page.fill("#slider", "1")
    page.check("#quiz")
    for x in walk.steps[0].answers.values():
        if page.is_visible("#guess"):
            page.keyboard.type(f"{x:.3g}\n")
    assert "Right" in page.inner_text("#verdict")


def test_a_loss_that_indexes_by_its_target_is_live_but_for_that(visit):
    def loss(logits, c):
        return -ag.log(ag.softmax(logits)[c])

    page = visit(ag.walkthrough_network(ag.nn.MLP([2, 2], rng=0), X, 1, loss=loss).html)
    labels = page.locator("#leaf option").all_text_contents()
    assert "x[0]" in labels and "t[0]" not in labels


@pytest.mark.parametrize(
    "loss",
    [
        lambda z, t: z[np.argmax(z)],
        lambda z, t: np.sort(z)[0],
        lambda z, t: np.median(z),
        lambda z, t: max(z),
        lambda z, t: z[z > -99].sum(),
        lambda z, t: z[0] * np.count_nonzero(z > 0),
        lambda z, t: z[0] * np.floor(z[1] * 9),
        lambda z, t: z[0] * z.data[1],
        lambda z, t: z[0] * z[1].item(),
        lambda z, t: np.interp(z[0], [-9, 0, 9], [0, 1, 5]),
        lambda z, t: np.linalg.norm(z) + np.maximum(z, 0).sum(),
        lambda z, t: np.linalg.solve(ag.array([[z[0], 1], [z[1], 2]]), [1, 2])[0],
    ],
)
def test_a_page_is_live_only_if_its_graph_holds_at_other_numbers(loss):
    net = ag.nn.MLP([2, 2], rng=0)
    live = ag.walkthrough_network(net, X, T, loss=loss)._live
    for point in np.random.default_rng(0).normal(size=(0 if isinstance(live, str) else 8, 6)):
        net.load_state_dict(
            {"layers.0.weight": point[:4].reshape(2, 2), "layers.0.bias": point[4:]}
        )
        leaves = {leaf.node: Value(x) for leaf, x in zip(live.leaves, point)}
        replayed = replay([live.objective], leaves)[live.objective]
        assert replayed.data == pytest.approx(loss(net(X), T).data)
