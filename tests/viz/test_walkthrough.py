import pytest
from hypothesis import given, settings
from programs import points, programs, run

import autograd_mini as ag
from autograd_mini import Value
from autograd_mini.engine.op import TABLE
from autograd_mini.viz.common.formula import plain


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


@pytest.mark.slow
def test_rules_in_symbols():
    a, b = Value(0.5, "a"), Value(2, "b")
    for y, rules in [
        (a / b, ["1 / b", "−result / b"]), (a**3, ["3·a²"]), (a.log(), ["1 / a"]),
        (a.sigmoid(), ["result·(1 − result)"]), (a.tanh(), ["1 − result²"]),
        (a**b, ["b·a^(b − 1)", "result·log(a)"]), (a**-1, ["−1·a⁻²"]),
        (a.relu(), ["(1 if a > 0, else 0)"]), (ag.hypot(a, b), ["a / result", "b / result"]),
        (ag.primitive("f", float, lambda y, x: float(x))(a), ["f′(a)"]),
        (ag.primitive("f", float, lambda y, x: ag.where(x == 2, 7, x))(b), ["7"]),
    ]:  # fmt: skip
        steps = ag.walkthrough(y).steps[2:]
        assert [plain(step.lines[0]).split(" = ")[1] for step in steps] == rules
    for op in TABLE.values():
        for inputs in [a, b, a, b], [a, 2, 3, 4], [1, b, 3, 4]:
            y = op(*inputs[: len(op.partials) or 4]) + a
            assert "None" not in repr(ag.walkthrough(y))
    assert "result = a − 0.4\n   result = 0.5 − 0.4 = " in repr(ag.walkthrough(a + -0.4))


@pytest.mark.parametrize(
    ("label", "written"),
    [
        ("a+b", ["c·(a+b)", "c − (a+b)", "c / (a+b)", "(a+b)²", "∂(a+b)"]),
        ("x1*w1", ["c·x1*w1", "c − x1*w1", "c / (x1*w1)", "(x1*w1)²", "∂(x1*w1)"]),
        ("f(a-b)", ["c·f(a-b)", "c − f(a-b)", "c / f(a-b)", "f(a-b)²", "∂f(a-b)"]),
    ],
)
def test_a_label_that_is_a_formula_gets_the_brackets_that_it_needs(label, written):
    x, c = Value(2, label), Value(3, "c")
    y = c * x + (c - x) + c / x + x**2
    assert all(text in repr(ag.walkthrough(y)) for text in written)
    assert written[2] in repr(ag.draw(y)) and written[-1] in repr(ag.explain(y, x))


def test_a_power_of_a_tiny_number():
    assert "(1e−7)² = 1e−14" in repr(ag.walkthrough(Value(1e-7) ** 2))


def test_the_first_backward_step_is_said_once_and_an_edge_is_told_from_a_total():
    h = Value(6, "h")
    square = h * h
    y = square + h
    lines = [list(map(plain, step.lines)) for step in ag.walkthrough(y, locals()).steps[3:]]
    assert lines[0] == ["∂y/∂square = 1"] and lines[1][0] == "∂y/∂h (this edge) = 1"
    assert lines[2][1].startswith("∂y/∂h so far = ") and lines[2][1].endswith("1 + 1 × 6 = 7")
    assert lines[3][1].startswith("∂y/∂h in total = ") and lines[3][1].endswith(" = 13")


def test_a_lesson_keeps_its_numbers_when_the_leaves_move_on():
    x, net = Value(2, "x"), ag.SquaredErrorNetwork([1, 1], rng=0)

    def both():
        return ag.walkthrough(x * x), ag.walkthrough_network(net, [1], [0], 0.5)

    early, late = [walk.html for walk in both()], both()
    x.data, net.w_jk = 5, 5
    assert [walk.html for walk in late] == early


@pytest.mark.parametrize(
    ("scale", "total"), [(1, "p − t = −δ"), (-1, "t − p = δ"), (Value(1), "∝ p − t")]
)
def test_a_logits_last_step_says_what_its_two_paths_add_up_to(scale, total):
    walk = ag.walkthrough(scale * ag.nn.cross_entropy(ag.array([1, 2, 0.5]), [0, 1, 0]))
    assert str(walk).count(f"two paths add up to {total}.") == 3
