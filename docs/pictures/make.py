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


def photograph(name: str, html: str, step: int, width: int, height: int) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(
            viewport={"width": width, "height": height}, device_scale_factor=1.25
        )
        page.set_content(html)
        page.fill("#slider", str(step))
        page.locator("#slider").blur()
        page.screenshot(path=HERE / f"{name}.png", animations="disabled")


if __name__ == "__main__":
    net = ag.SquaredErrorNetwork([2, 3, 2], rng=0)
    ag.draw_network(net, [0.5, -1], [0, 1]).save(HERE / "network.png")
    save("neurons", net.loss([0.5, -1], [0, 1]))

    save("softmax", ag.SigmoidSoftmaxNetwork([2, 2, 2], rng=0).log_likelihood([0.5, -1], [0, 1]))

    big, rng = ag.SigmoidSoftmaxNetwork([784, 32, 10], rng=0), np.random.default_rng(0)
    save("batch", ag.mean([big.loss(rng.normal(size=784), i % 10) for i in range(16)]))

    x = ag.Value(-1, "x")
    ag.draw(2 * ag.log(x) + x).save(HERE / "nan.png")

    x = ag.Value(2)
    h = 3 * x
    square = h * h
    y = square + h
    walk = ag.walkthrough(y, {"x": x, "h": h, "square": square, "y": y})
    photograph("walkthrough", walk.html, 7, 900, 480)
    photograph("lesson", ag.walkthrough_network(net, [0.5, -1], [0, 1], lr=0.5).html, 12, 1280, 720)

    sheet = ag.worksheet(ag.SquaredErrorNetwork([2, 2, 2]), lr=1, rng="Ada")
    (HERE / "key.png").write_bytes(sheet.page(key=True)._repr_png_()[0])

    points = rng.uniform(-1, 1, (150, 2))
    inside, model = np.sum(points**2, axis=1) < 0.5, ag.nn.MLP([2, 8, 8, 1], rng=0)
    loss, adam = ag.nn.binary_cross_entropy_with_logits, ag.optim.Adam(model.parameters(), 0.01)
    film = ag.watch(model, points, inside, loss)
    ag.fit(
        model,
        points,
        inside,
        optimizer=adam,
        loss=loss,
        epochs=60,
        batch_size=10,
        rng=0,
        on_epoch=film,
    )
    photograph("film", film.html, 40, 1280, 720)
