"""Letters beyond the font that comes with Flowmill."""

import matplotlib.font_manager
import polars as pl
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen


@pytest.fixture
def installed(monkeypatch):
    """The computer's font files, none to begin with."""
    files = []
    monkeypatch.setattr(matplotlib.font_manager, "findSystemFonts", lambda: files)
    return files


def font_with(letter, path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 700))
    pen.lineTo((900, 0))
    pen.closePath()
    font, glyphs = FontBuilder(1000), dict.fromkeys([".notdef", "letter"], pen.glyph())
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(letter): "letter"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Made Up", "styleName": "Regular", "psName": "MadeUp"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def bars(execute_node, *labels):
    return execute_node("bar_chart", {"category": "City"}, table=pl.DataFrame({"City": labels}))


def test_letters_that_no_font_has_are_named_wherever_they_are_drawn(execute_node, installed):
    assert not bars(execute_node, "Łódź – Москва", "Αθήνα", "תל").warnings
    chart = bars(execute_node, "東", "울", "क")
    report = execute_node("report", {}, tables=[pl.DataFrame({"東": ["울 क"]})])
    picture = execute_node("chart_export", {"path": "a.png"}, chart=chart["chart"])
    pages = execute_node("report_export", {"path": "a.pdf"}, report=report["report"])
    assert all("has क 東 울, so" in each.warnings[0] for each in (chart, report, picture, pages))
    assert not execute_node("report_export", {"path": "a.html"}, report=report["report"]).warnings


def test_a_font_of_any_name_is_used_as_soon_as_it_is_installed(execute_node, installed, tmp_path):
    assert bars(execute_node, "ఆ").warnings
    (tmp_path / "damaged.ttf").write_text("no font")
    installed += [str(tmp_path / "damaged.ttf"), font_with("ఆ", tmp_path / "made-up.ttf")]
    chart = bars(execute_node, "ఆ")
    assert not chart.warnings
    execute_node("chart_export", {"path": "a.pdf"}, chart=chart["chart"])
    assert b"MadeUp" in (tmp_path / "a.pdf").read_bytes()
