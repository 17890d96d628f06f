"""64-32-10 on scikit-learn's digits, one observation a step: python benchmarks/digits.py"""

import time

import numpy as np
from sklearn.datasets import load_digits

import autograd_mini as ag

if __name__ == "__main__":
    X, y = load_digits(return_X_y=True)
    test, train = np.split(np.random.default_rng(0).permutation(len(X)), [450])
    for jit in False, True:
        net = ag.SigmoidSoftmaxNetwork([64, 32, 10], rng=0)
        sgd, start = ag.optim.SGD(net.parameters(), lr=0.1), time.perf_counter()
        ag.fit(net, X[train] / 16, y[train], optimizer=sgd, epochs=30, rng=0, jit=jit)
        seconds, accuracy = (
            time.perf_counter() - start,
            np.mean(net.predict(X[test] / 16) == y[test]),
        )
        print(
            f"jit={jit}: {accuracy:.1%} of 450 held-out digits, after 30 epochs in {seconds:.1f} s"
        )
