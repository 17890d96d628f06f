"""A lecturer's own deck: PDF slides, single pictures, LaTeX and PowerPoint."""

import subprocess

import numpy as np
import pptx
import pytest
from labels import LABELS
from pypdf import PdfReader

import autograd_mini as ag
from autograd_mini.viz.common.formula import plain

pytestmark = pytest.mark.slow
X, T = [0.5, -1], [0, 1]
TEXTBOOK = [ag.SquaredErrorNetwork, ag.SigmoidSoftmaxNetwork]


def places_of(word, page):
    found = []
    page.extract_text(visitor_text=lambda text, at, *_: word in text and found.append(at[4:]))
    return found[0]


@pytest.mark.parametrize("kind", TEXTBOOK)
def test_slides_have_a_page_for_each_step_and_a_figure_that_stays_put(kind, tmp_path):
    walk = ag.walkthrough_network(kind([2, 3, 2], rng=0), X, T, lr=0.5)
    pages = PdfReader(walk.save(tmp_path / "slides.pdf")).pages
    assert len(pages) == len(walk.steps)
    assert pages[0].mediabox.width / pages[0].mediabox.height == pytest.approx(16 / 9)
    assert places_of("0.5", pages[0]) == places_of("0.5", pages[9])
    for step, page in zip(walk.steps[:-2], pages):
        text = page.extract_text().replace("−", "-")
        assert all(f"{x:.3g}" in text or f"{x:.4g}" in text for x in step.answers.values())


def test_labels_stay_text_on_slides(tmp_path):
    labels = [label for label in LABELS if label.isascii()] + ["#panic() *a* @b"]
    walk = ag.walkthrough(ag.sum([ag.Value(1, label) for label in labels]))
    text = "".join(x.extract_text() for x in PdfReader(walk.save(tmp_path / "slides.pdf")).pages)
    assert all(label.replace(" ", "") in text.replace(" ", "") for label in labels)


def test_too_many_slides_are_refused(tmp_path):
    y = ag.Value(1)
    for _ in range(151):
        y = y.sin()
    with pytest.raises(ValueError, match="limited to 300"):
        ag.walkthrough(y).save(tmp_path / "slides.pdf")


def tags(node):
    node = node.get_object()
    if isinstance(node, dict):
        yield node.get("/S"), node.get("/Alt")
    for child in (
        node
        if isinstance(node, list)
        else [node["/K"]]
        if "/K" in getattr(node, "keys", tuple)()
        else []
    ):
        yield from tags(child)


def test_slides_are_tagged_with_a_heading_and_a_described_figure_each(tmp_path):
    walk = ag.walkthrough_network(ag.SquaredErrorNetwork([2, 2], rng=0), X, T)
    found = list(tags(PdfReader(walk.save(tmp_path / "slides.pdf")).root_object["/StructTreeRoot"]))
    assert [kind for kind, _ in found].count("/H1") == len(walk.steps)
    described = [alt for kind, alt in found if kind == "/Figure"]
    assert described == [plain(step.description) for step in walk.steps]
    assert "2 input units" in described[0] and "It now shows x_k[0] = " in described[0]


def test_a_long_graph_has_no_small_text_on_its_slides(tmp_path):
    w0, x0, w1, x1, w2 = map(ag.Value, (2, -1, -3, -2, -3))  # the circuit of Stanford's CS231n
    f = 1 / (ag.exp((w0 * x0 + w1 * x1 + w2) * -1) + 1)
    sizes = []

    def note(text, matrix, text_matrix, font, size):
        sizes.extend(
            [size * np.hypot(*matrix[:2]) * np.hypot(*text_matrix[:2])] * bool(text.strip())
        )

    for page in PdfReader(ag.walkthrough(f, locals()).save(tmp_path / "slides.pdf")).pages:
        page.extract_text(visitor_text=note)
    assert min(sizes) >= 14 and np.median(sizes) >= 20


def test_a_slide_of_a_longer_graph_has_no_more_on_it(tmp_path):
    def curves_on_a_slide(links):
        y = ag.Value(0.5)
        for _ in range(links):
            y = y.sin()
        return ag.walkthrough(y).steps[20].save(tmp_path / "step.svg").read_text().count("<path")

    assert curves_on_a_slide(140) < 1.1 * curves_on_a_slide(50)


def test_one_step_as_a_picture(tmp_path):
    step = ag.walkthrough_network(ag.SquaredErrorNetwork([2, 3, 2], rng=0), X, T).steps[11]
    (page,) = PdfReader(step.save(tmp_path / "step.pdf")).pages
    assert "to hidden unit 0" in page.extract_text() and "0.0115" in page.extract_text()
    assert step.save(tmp_path / "step.png").read_bytes().startswith(b"\x89PNG")
    assert step.save(tmp_path / "step.svg").read_text().startswith("<svg")
    with pytest.raises(ValueError, match=r"must end in \.svg"):
        step.save(tmp_path / "step.jpg")


def test_a_deck_has_titles_alt_text_and_each_steps_text_in_its_notes(tmp_path):
    walk = ag.walkthrough(ag.Value(2, "<a> &\x01") ** 2)
    slides = pptx.Presentation(walk.save(tmp_path / "deck.pptx")).slides
    assert len(slides) == len(walk.steps)
    title, picture = slides[2].shapes
    assert title.text == "Backward: Pass the gradient from result back to <a> &\\x01"
    assert picture.element.xpath(".//@descr")[0].startswith("The graph of result")
    assert slides[2].notes_slide.notes_text_frame.text.endswith("= 2·2 = 4")


def test_a_long_deck_has_each_steps_own_picture(tmp_path):
    y = ag.Value(0.5)
    for _ in range(14):
        y = y.sin()
    slides = pptx.Presentation(ag.walkthrough(y).save(tmp_path / "deck.pptx")).slides
    assert len({slide.shapes[1].image.sha1 for slide in slides}) == len(slides) == 29


def test_the_latex_of_every_step_compiles(tmp_path, program):
    odd = [label for label in LABELS if label.isascii()] + [
        "θ₁",
        "naïve",
        "x'",
        "1e5",
        "[a]",
        "a_b^c",
    ]
    a, b = ag.Value(1e-7, "a"), ag.Value(-1, "λ")
    walks = [ag.walkthrough_network(kind([2, 6, 2, 2], rng=0), X, T, 0.5) for kind in TEXTBOOK]
    walks += [
        ag.walkthrough_network(
            ag.nn.MLP([2, 2, 2], ag.relu, rng=0), X, T, 1, ag.nn.binary_cross_entropy_with_logits,
            symbols={"z": "net_%", "δ": "ε", "j": "μ"},
        ),
        ag.walkthrough(ag.sum([ag.Value(-2, label) ** 2 for label in odd])),
        ag.walkthrough(ag.clip(a**-2, a, b) + ag.log(b) + 1 / (a - a) + ag.maximum(a, b) ** b),
    ]  # fmt: skip
    body = "\n".join(rf"\[{step.latex}\]" for walk in walks for step in walk.steps)
    start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "steps.tex").write_text(start + body + r"\end{document}", encoding="utf-8")
    command = [program("pdflatex"), "-halt-on-error", "-no-shell-escape", "steps.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-900:]
    assert walks[3].steps[0].latex.endswith(r"& \text{v1}=(-2){}^{2}=\mathbf{4} \end{aligned}")


def test_other_scripts_print_in_the_machines_fonts_or_there_is_a_warning(tmp_path, program):
    def save(label):
        return ag.walkthrough(-ag.Value(1, label)).steps[0].save(tmp_path / "step.pdf")

    with pytest.warns(RuntimeWarning, match="no font on this machine has"):
        save("\U00050000")  # which Unicode has not assigned
    if not subprocess.check_output([program("fc-list"), ":lang=zh"]):
        pytest.skip("no Chinese font is installed")
    assert "王小明" in PdfReader(save("王小明")).pages[0].extract_text()
