"""Redraw the pictures in this folder: python docs/pictures/make.py (needs chromium)."""

import shutil
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import autograd_mini as ag

HERE = Path(__file__).parent


def save(name: str, y: ag.Value, **names: ag.Value) -> None:
    y.backward()
    ag.draw(y, names).save(HERE / f"{name}.png")


if __name__ == "__main__":
    x, w = ag.Value(2, "x"), ag.Value(0.5, "w")
    save("readme", (1 - ag.tanh(w * x)) ** 2)

    net = ag.SquaredErrorNetwork([2, 3, 2], rng=0)
    ag.draw_network(net, [0.5, -1], [0, 1]).save(HERE / "network.png")
    save("neurons", net.loss([0.5, -1], [0, 1]))

    big, rng = ag.SigmoidSoftmaxNetwork([784, 32, 10], rng=0), np.random.default_rng(0)
    save("batch", ag.mean([big.loss(rng.normal(size=784), i % 10) for i in range(16)]))

    x = ag.Value(-1, "x")
    ag.draw(2 * ag.log(x) + x).save(HERE / "nan.png")

    x = ag.Value(2)
    h = 3 * x
    square = h * h
    y = square + h
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 800, "height": 400}, device_scale_factor=1.5)
        page.set_content(ag.walkthrough(y, {"x": x, "h": h, "square": square, "y": y}).html)
        page.fill("#slider", "8")
        page.screenshot(path=HERE / "walkthrough.png")
