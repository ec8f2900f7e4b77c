from xml.etree import ElementTree

import pytest

from seuil.logic import Function, counter, from_regex, latch, synthesize
from seuil.report.circuit import to_svg


def draw_plane(function):
    root = ElementTree.fromstring(to_svg(synthesize(function), function))
    return root.find(".//*[@class='plane']")


@pytest.mark.parametrize("number", sorted(set(range(16)) - {0, 6, 9, 15}))
def test_boundary_separates_true_and_false_corners(number):
    drawing = draw_plane(Function.from_table(f"{number:04b}"))
    (line,) = drawing.findall("{*}line")
    x1, y1, x2, y2 = (float(line.get(key)) for key in ("x1", "y1", "x2", "y2"))
    sides = set()
    for circle in drawing.findall("{*}circle"):
        cross = (x2 - x1) * (float(circle.get("cy")) - y1) - (y2 - y1) * (
            float(circle.get("cx")) - x1
        )
        assert cross
        sides.add((circle.get("fill"), cross > 0))
    assert len(sides) == len({side for _, side in sides}) == 2


def test_constant_has_no_boundary_and_three_inputs_have_no_plane():
    assert draw_plane(Function.from_table("1111")).find("{*}line") is None
    assert draw_plane(Function.parse("a ^ b ^ c")) is None


def test_names_are_escaped():
    drawing = draw_plane(Function.from_table("0110", ["<script>", "&\x00"]))
    assert {"<script>", "&"} <= {text.text for text in drawing.findall("{*}text")}


@pytest.mark.parametrize(
    ("network", "loop_count"), [(latch(), 1), (counter(3), 3), (from_regex("(ab)*a", "ab"), 4)]
)
def test_each_loop_is_drawn(network, loop_count):
    texts = ElementTree.fromstring(to_svg(network)).findall(".//{*}text")
    assert [text.text for text in texts].count("t − 1") == loop_count
