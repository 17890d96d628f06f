from hypothesis import given, settings
from programs import points, programs, run

import autograd_mini as ag
from autograd_mini import Value
from autograd_mini.engine.op import TABLE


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
        (a**b, ["b·a^(b − 1)", "result·log(a)"]), (a**-1, ["−1·a⁻²"]),
        (a.relu(), ["(1 if a > 0, else 0)"]), (ag.hypot(a, b), ["a / result", "b / result"]),
        (ag.primitive("f", float, lambda y, x: float(x))(a), ["f′(a)"]),
    ]:  # fmt: skip
        assert [step.working.split(" = ")[1] for step in ag.walkthrough(y).steps[2:]] == rules
    for op in TABLE.values():
        for inputs in [a, b, a, b], [a, 2, 3, 4], [1, b, 3, 4]:
            y = op(*inputs[: len(op.partials) or 4]) + a
            assert "None" not in repr(ag.walkthrough(y))
    assert "result = a − 0.4 = " in repr(ag.walkthrough(a + -0.4))
