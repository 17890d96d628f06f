"""The tour: check both textbook networks, train them on Iris, and draw them."""

import argparse
import io
import sys
from pathlib import Path

import numpy as np

import autograd_mini as ag


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m autograd_mini", description=__doc__)
    parser.add_argument("--out", type=Path, default="tour", help="folder for the pictures (tour)")
    out = parser.parse_args().out
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {out}: {error.strerror}")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no δ by default
        sys.stdout.reconfigure(encoding="utf-8")

    print("1. The engine's gradients beside the textbook's formulas\n")
    x, t = [0.5, -1.0], [0.0, 1.0]
    squared = ag.SquaredErrorNetwork([2, 3, 2], rng=0)
    softmax = ag.SigmoidSoftmaxNetwork([2, 3, 2], rng=0)
    checks = [ag.verify(net, x, t) for net in (squared, softmax)]
    print(*checks, sep="\n\n")

    print("\n2. Fisher's Iris data: 100 flowers to learn from, 50 held out\n")
    X, species = ag.load_iris()
    test, train = np.split(np.random.default_rng(0).permutation(len(X)), [50])
    X, one_hot = (X - X[train].mean(axis=0)) / X[train].std(axis=0), np.eye(3)[species]
    for kind, lr in (ag.SquaredErrorNetwork, 1.0), (ag.SigmoidSoftmaxNetwork, 0.2):
        net = kind([4, 6, 3], rng=0)
        optimizer = ag.optim.SGD(net.parameters(), lr)
        history = ag.fit(net, X[train], one_hot[train], optimizer=optimizer, epochs=40, rng=0)
        accuracy = np.mean([net(row).data.argmax() for row in X[test]] == species[test])
        print(f"{net}: {history}, held-out accuracy {accuracy:.0%}")

    print("\n3. Pictures\n")
    E = squared.loss(x, t)
    E.backward()
    a, w = ag.Value(2, "x"), ag.Value(0.5, "w")
    for path in (
        ag.draw(E).save(out / "graph.svg"),
        ag.draw_network(squared, x, t).save(out / "squared_error_network.svg"),
        ag.draw_network(softmax, x, t).save(out / "sigmoid_softmax_network.svg"),
        ag.walkthrough((1 - ag.tanh(w * a)) ** 2).save(out / "walkthrough.html"),
        ag.walkthrough_network(squared, x, t, lr=0.5).save(out / "squared_error_lesson.html"),
        ag.walkthrough_network(softmax, x, t, lr=0.5).save(out / "sigmoid_softmax_lesson.html"),
    ):
        print(f"wrote {path.resolve()}")
    sys.exit(not all(check.ok for check in checks))


if __name__ == "__main__":
    main()
