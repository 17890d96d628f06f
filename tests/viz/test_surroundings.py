"""Pictures on threads, and without Graphviz. Each runs in a process of its own."""

import sys

import pytest
from processes import python

pytestmark = pytest.mark.slow
START = "import sys, autograd_mini as ag; x = ag.Value(3, 'x'); y = x * x - 10\n"


def test_threads_draw_the_serial_pictures_and_nothing_reaches_stderr():
    code = """
from concurrent.futures import ThreadPoolExecutor
pictures = [ag.draw(y), ag.draw_network(ag.nn.MLP([2, 3, 2], rng=0))] * 12
sys.setswitchinterval(1e-6)
with ThreadPoolExecutor(4) as pool:
    together = list(pool.map(lambda picture: picture.render("svg"), pictures))
print(together == [picture.render("svg") for picture in pictures[:2]] * 12)
print("stderr still works", file=sys.stderr)
"""
    done = python("-c", START + code)
    assert (done.stdout, done.stderr) == ("True\n", "stderr still works\n")


def test_without_pygraphviz_text_works_and_pictures_say_what_to_do():
    code = "sys.modules['pygraphviz'] = None; print(ag.walkthrough(y)); ag.draw(y).render('svg')"
    done = python("-c", START + code)
    assert "3 + 1 × 3 = 6" in done.stdout and "pip install pygraphviz" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only there does Fontconfig find the fonts")
def test_without_fonts_a_png_is_refused_and_a_notebook_gets_svg(tmp_path, monkeypatch):
    (settings := tmp_path / "fonts.conf").write_text(
        f"<fontconfig><cachedir>{tmp_path}</cachedir></fontconfig>"
    )
    monkeypatch.setenv("FONTCONFIG_FILE", str(settings))
    code = """
picture = ag.draw(y)
print(picture._repr_png_(), "<svg" in picture._repr_svg_())
print("image/svg+xml" in ag.walkthrough(y)._repr_html_())
picture.render("png")
"""
    done = python("-c", START + code)
    assert done.stdout == "None True\nTrue\n" and "has no fonts" in done.stderr
