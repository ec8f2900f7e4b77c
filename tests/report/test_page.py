import pytest

from seuil import InputError
from seuil.common.messages import Message
from seuil.report import plots
from seuil.report.blocks import (
    BulletList,
    Callout,
    Hyperlink,
    MetricCards,
    ReportFigure,
    ReportSection,
    ReportTable,
)
from seuil.report.page import read_plotly_script, render_page

MARKUP = "</script><i>'x'"


def create_figure(name="a"):
    plot = plots.create_plot(
        [plots.create_line_trace([1, 2], name, plots.PRECIPITATION_COLOUR, x=[0, 1])]
    )
    return ReportFigure(plot, name, name, buttons=[(name, {"title.text": name})])


def test_all_text_is_escaped():
    table = ReportTable([MARKUP], [[Hyperlink(MARKUP, "a.html")]], MARKUP, [(MARKUP, 1)])
    note = Message("report.mm_per_year", {"depth": MARKUP})
    blocks = [
        MARKUP,
        note,
        Callout(MARKUP),
        BulletList([MARKUP]),
        MetricCards([(MARKUP, MARKUP)]),
        table,
        create_figure(MARKUP),
    ]
    page = render_page(
        MARKUP, [ReportSection("a", MARKUP, blocks)], subtitle=MARKUP, plotly_url="p.js"
    )
    assert "<i>" not in page
    assert "'x'" not in page
    assert page.count("&lt;i&gt;") >= 15


def test_undecodable_file_name_can_be_encoded():
    assert b"<h1>d?bit</h1>" in render_page("d\udce9bit", []).encode()


def test_plotly_is_embedded_once_or_linked_or_omitted():
    sections = [ReportSection("a", "A", [create_figure(), create_figure()])]
    assert render_page("T", sections).count(read_plotly_script()[:200]) == 1
    linked = render_page("T", sections, plotly_url="../plotly.min.js")
    assert '<script src="../plotly.min.js"' in linked
    assert len(linked) < 30_000
    assert "<script" not in render_page("T", [ReportSection("a", "A", ["text"])])


def test_messages_use_the_language_of_the_page():
    sections = [
        ReportSection("a", Message("report.data"), [create_figure(Message("report.flow_mm"))])
    ]
    page = render_page("T", sections, lang="fr", plotly_url="p.js")
    assert "<h2>Données</h2>" in page
    assert '"name":"D\\u00e9bit"' in page
    with pytest.raises(InputError, match="en or fr"):
        render_page("T", sections, lang="de")
