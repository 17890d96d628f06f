"""The pages, in a real browser."""

import numpy as np
import pytest
from labels import LABELS

import autograd_mini as ag
from autograd_mini import Value

X, T = [0.5, -1], [0, 1]
HALL, PHONE = (1280, 720), (390, 720)
# After each step: the smallest text in pixels, and whether the step's parts are all in view.
MEASURE = """() => steps.slice(1).map((_, n) => {
  go(n + 1);
  const view = near.hidden ? graph : near, frame = view.getBoundingClientRect();
  const scale = new DOMMatrix(view.firstElementChild.style.transform).a;
  const size = (e, by) => parseFloat(getComputedStyle(e).fontSize) * by;
  const sizes = [...view.querySelectorAll(".label *")].map((e) => size(e, scale))
    .concat([...$("panel").querySelectorAll("*")].map((e) => size(e, 1)));
  const parts = [...view.querySelectorAll(".label, .lit")]
    .filter((e) => view == near || e.matches(".lit") || e.style.borderWidth == "3.5px");
  const isInside = (r) => r.left >= frame.left && r.right <= frame.right
    && r.top >= frame.top && r.bottom <= frame.bottom;
  return [Math.min(...sizes), parts.every((e) => isInside(e.getBoundingClientRect()))];
})"""


def example():
    x, w = Value(2, "x"), Value(-0.7, "w")
    h = x * w
    return ag.dot([h, x], [h, 3]) / ag.sigmoid(h + 1) + ag.where(x > 0, x**2, ag.log(w))


def lesson(kind=ag.SquaredErrorNetwork, sizes=(2, 3, 2)):
    return ag.walkthrough_network(
        kind(sizes, rng=0), np.linspace(0.7, -1.3, sizes[0]), np.eye(sizes[-1])[1], 0.5
    )


def numbers(texts):
    return [float(text.split()[-1].replace("−", "-")) for text in texts]


def test_to_the_end_and_back_with_the_engines_numbers(visit):
    y = example()
    walk = ag.walkthrough(y)
    page = visit(walk.html)
    start = page.inner_html("#graph")
    y.backward()
    for step in walk.steps:
        page.keyboard.press("PageDown")
        shown = numbers(page.locator("#lines .answer").all_text_contents())
        assert shown[-1] == pytest.approx(step.after, 1e-3, nan_ok=True)
        if step.phase == "backward":
            assert shown[0] == pytest.approx(step.node.slopes[step.position], 1e-3)
            assert ("so far" in page.inner_text("#lines")) != step.is_final
    shown = numbers(page.locator("#graph .label div", has_text="grad").all_text_contents())
    grads = [node.grad for node in ag.topological_order(y) if node.grad is not ag.NO_GRADIENT]
    assert sorted(shown) == pytest.approx(sorted(grads), 1e-3) and page.is_disabled("#next")
    for _ in walk.steps:
        page.keyboard.press("PageUp")
    assert page.inner_html("#graph") == start


@pytest.mark.parametrize("size", [HALL, PHONE])
@pytest.mark.parametrize("kind", [ag.SquaredErrorNetwork, ag.SigmoidSoftmaxNetwork])
def test_the_figure_holds_the_networks_terms(visit, kind, size):
    net = kind([2, 3, 2], rng=0)
    page, terms = visit(ag.walkthrough_network(net, X, T).html, size, "#99"), net.terms(X, T)
    shown = numbers(page.locator("#graph .answer").all_text_contents())
    right = [terms[net.objective[0]]]
    for layer in net.notation:
        right += [*terms[layer.error], *terms[layer.d_weight].flat, *terms[layer.d_bias]]
        right += [*terms[layer.output], *(terms[layer.net] if layer.net != "logits" else [])]
    assert sorted(shown) == pytest.approx(sorted(right), 5e-3)


@pytest.mark.parametrize(("size", "least"), [(HALL, 16), (PHONE, 12)])
def test_each_step_is_whole_in_view_and_legible(visit, size, least):
    y = x = Value(0.5, "x")
    for _ in range(8):
        y = y.sin() * x  # so the last edge from x is a long one
    scalars = ag.walkthrough(ag.SquaredErrorNetwork([2, 2, 2], rng=0).loss(X, T))
    wide = lesson(ag.SigmoidSoftmaxNetwork, (10, 9, 3))
    wordy = [Value(i + 0.5, f"{'a wide word ' * i}[{i}]") for i in range(12)]
    graphs = ag.walkthrough(y), scalars, ag.walkthrough(ag.sum(wordy) * wordy[-1])
    for walk in *graphs, lesson(), lesson(ag.SigmoidSoftmaxNetwork), wide:
        measured = visit(walk.html, size).evaluate(MEASURE)
        assert [(n, x) for n, x in enumerate(measured, 1) if x[0] < least or not x[1]] == []


def test_gradients_travel_backwards_and_a_partial_sum_says_so(visit):
    x = Value(3, "x")
    page = visit(ag.walkthrough(x * x).html, fragment="#1")
    rightwards = "e => e.getPointAtLength(0).x < e.getPointAtLength(e.getTotalLength()).x"
    assert page.eval_on_selector("#graph .flowing", rightwards)
    page.click("#next")
    page.keyboard.press("Space")
    assert page.url.endswith("#3") and not page.eval_on_selector("#graph .flowing", rightwards)
    assert "so far 3" in page.inner_text("#graph") and "grad 3" not in page.inner_text("#graph")


def test_the_quiz_checks_typed_answers_and_gives_none_away(visit):
    x = Value(1.7, "x")
    page = visit(ag.walkthrough(x * -4.5 * 2).html, fragment="#5")
    page.check("#quiz")
    assert "−4.5" not in page.inner_text("#panel") and "9" not in page.text_content("body")
    for guess, verdict in ("4.5", "Not quite"), ("", "Type a number"), ("−9/2", "Right"):
        page.fill("#guess", "")
        page.keyboard.type(guess)
        page.keyboard.press("Enter")
        assert verdict in page.inner_text("#verdict")
    assert "9" not in page.text_content("body")
    page.click("#reveal")
    assert "grad −9" in page.inner_text("#graph")


def test_no_answer_of_a_network_lesson_shows_before_it_is_asked_for(visit):
    walk = lesson()
    page = visit(walk.html)
    page.check("#quiz")
    for step in walk.steps:
        page.click("#next")
        for name, x in step.answers.items():
            is_repeat = name.startswith("∂E/∂b")  # it is an error term again
            assert (
                is_repeat or f"{x:.3g}".replace("-", "−") not in page.text_content("body").split()
            )
            page.fill("#guess", f"{x:.3g}")
            page.keyboard.press("Enter")
            assert "Right" in page.inner_text("#verdict")


def test_pinch_drag_fit_and_themes(visit):
    page = visit(lesson().html, PHONE)
    start, touch = page.evaluate("camera"), page.context.new_cdp_session(page)
    for kind, reach in ("touchStart", 30), ("touchMove", 60), ("touchMove", 90), ("touchEnd", 0):
        points = [{"x": 195 + side * reach, "y": 200, "id": side + 1} for side in (-1, 1) if reach]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    pinched = page.evaluate("camera")
    assert pinched["scale"] == pytest.approx(3 * start["scale"])
    page.drag_and_drop("main", "main", source_position={"x": 9, "y": 9})
    assert page.evaluate("camera.x") < pinched["x"]
    page.click("#fit")
    assert page.evaluate("camera") == start
    page.click("#theme")
    assert "invert" in page.evaluate("getComputedStyle(document.documentElement).filter")


def test_labels_appear_as_typed(visit):
    page = visit(ag.walkthrough(ag.sum([Value(1, label) for label in LABELS])).html)
    assert set(LABELS) <= set(page.locator("#graph .label div").all_text_contents())
    page.keyboard.press("End")
    assert LABELS[-1] in page.inner_text("#title")


def test_two_in_one_notebook_are_independent(visit):
    output = lesson()._repr_html_()
    page = visit(f'<meta charset="utf-8"><link rel="icon" href="data:,">{output}{output}')
    first, second = page.frames[1:]
    first.click("#next")
    assert (first.input_value("#slider"), second.input_value("#slider")) == ("1", "0")
    assert page.locator("img").count() == 2 and not page.locator("img:visible").count()
    assert first.evaluate("steps.every((_, n) => (go(n), near.hidden))")  # all of the network shows
