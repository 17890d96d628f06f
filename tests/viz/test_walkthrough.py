import os
import shutil

import pytest
from hypothesis import given, settings
from labels import LABELS
from programs import points, programs, run

import autograd_mini as ag
from autograd_mini import Value
from autograd_mini.engine.op import TABLE


def example():
    x, w = Value(2, "x"), Value(-0.7, "w")
    h = x * w
    return ag.dot([h, x], [h, 3]) / ag.sigmoid(h + 1) + ag.where(x > 0, x**2, ag.log(w))


@settings(max_examples=15)
@given(programs, points)
def test_steps_are_the_engines_own(program, point):
    y = run(program[:8], ag.array(point))
    order, steps = ag.topological_order(y), ag.walkthrough(y).steps
    assert not any(node.grad for node in order)
    assert [id(s.node) for s in steps if s.phase == "forward"] == [id(x) for x in order if x.op]
    final = {step.operand: step.after for step in steps if step.phase == "backward"} | {y: 1}
    y.backward()
    assert final == {node: node.grad for node in order}


def test_rules_in_symbols():
    a, b = Value(0.5, "a"), Value(2, "b")
    for y, rules in [
        (a / b, ["1 / b", "−result / b"]), (a**3, ["3·a²"]), (a.log(), ["1 / a"]),
        (a.sigmoid(), ["result·(1 − result)"]), (a.tanh(), ["1 − result²"]),
        (ag.primitive("f", float, lambda y, x: float(x))(a), ["f′(a)"]),
    ]:  # fmt: skip
        assert [step.working.split(" = ")[1] for step in ag.walkthrough(y).steps[2:]] == rules
    for op in TABLE.values():
        for inputs in [a, b, a, b], [a, 2, 3, 4], [1, b, 3, 4]:
            y = op(*inputs[: len(op.partials) or 4]) + a
            assert "None" not in str(ag.walkthrough(y))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, tmp_path):
    """Open some HTML. Any console message, error or further request fails the test."""
    complaints, context = [], browser.new_context()

    def open_page(html):
        (path := tmp_path / "page.html").write_text(html, encoding="utf-8")
        page = context.new_page()
        for event in "console", "pageerror", "request":
            page.on(event, lambda e: getattr(e, "url", "") == path.as_uri() or complaints.append(e))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not complaints


def figure(page, name):
    return float(page.inner_text(f"#{name}").replace("−", "-"))


def test_to_the_end_and_back_with_the_engines_numbers(visit):
    y = example()
    walk = ag.walkthrough(y)
    page = visit(walk.html)
    start, places = page.inner_html("#graph"), page.eval_on_selector_all(".node", PLACES)
    y.backward()
    for step in walk.steps:
        page.click("#next")
        assert page.inner_text("#rule") == step.rule and page.locator(".node.lit").count() >= 1
        right = {"after": step.node.data if step.phase == "forward" else step.after}
        if step.phase == "backward":
            local = step.node.slopes[step.position]
            right |= {"upstream": step.node.grad, "local": local, "before": step.before}
            right["contribution"] = step.node.grad * local
            assert page.locator(".edge.lit").count() == 1
        assert {key: figure(page, key) for key in right} == pytest.approx(right, 1e-3, nan_ok=True)
    shown = [
        float(text[5:].replace("−", "-"))
        for text in page.locator(".grad").all_text_contents()
        if text
    ]
    grads = [node.grad for node in ag.topological_order(y) if node.grad is not ag.NO_GRADIENT]
    assert sorted(shown) == pytest.approx(sorted(grads), 1e-3)
    assert page.is_disabled("#next") and page.eval_on_selector_all(".node", PLACES) == places
    for _ in walk.steps:
        page.keyboard.press("ArrowLeft")
    assert page.inner_html("#graph") == start
    page.fill("#slider", "3")
    assert page.inner_text("#rule") == walk.steps[2].rule


PLACES = "nodes => nodes.map(node => node.getAttribute('transform'))"


def test_quiz_pan_zoom_and_themes(visit):
    x = Value(3, "x")
    page = visit(ag.walkthrough(x * x).html)
    page.check("#quiz")
    page.keyboard.press("End")
    assert page.inner_text("#after") == "?" and "grad 6" not in page.text_content("#graph")
    page.click("#after")
    assert figure(page, "after") == 6 and page.inner_text("#local") == "?"

    views = [page.get_attribute("#graph", "viewBox")]
    page.click("#in")
    views.append(page.get_attribute("#graph", "viewBox"))
    page.drag_and_drop("#graph", "#graph", source_position={"x": 9, "y": 9})
    views.append(page.get_attribute("#graph", "viewBox"))
    page.click("#fit")
    assert len(set(views)) == 3 and page.get_attribute("#graph", "viewBox") == views[0]

    page.emulate_media(color_scheme="dark")
    paper = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(paper) == "rgb(20, 24, 31)"
    page.click("#theme")
    assert page.evaluate(paper) == "rgb(255, 255, 255)"


def test_labels_appear_as_typed(visit):
    page = visit(ag.walkthrough(ag.sum([Value(1, label) for label in LABELS])).html)
    assert page.locator(".name").all_text_contents()[:-1] == LABELS
    page.keyboard.press("End")
    assert LABELS[-1] in page.inner_text("#rule")


def test_two_in_one_notebook_are_independent(visit):
    output = ag.walkthrough(example())._repr_html_()
    page = visit(f'<meta charset="utf-8"><link rel="icon" href="data:,">{output}{output}')
    first, second = page.frames[1:]
    first.click("#next")
    assert (first.input_value("#slider"), second.input_value("#slider")) == ("1", "0")
    assert page.locator("img").count() == 2 and not page.locator("img:visible").count()
