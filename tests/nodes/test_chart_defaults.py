"""With its default settings, no chart loses a peak, a dip or an end, or makes up a value."""

import datetime as dt
from decimal import Decimal

import polars as pl
import pytest

from flowmill.charting.chart import Chart
from flowmill.charting.formatting import mark_labels
from flowmill.charting.positions import are_behind


@pytest.fixture
def chart(run_node):
    return lambda kind, table, **settings: Chart.of(run_node(kind, settings, table=table))


def days(count, start=dt.date(2020, 1, 1)):
    return [start + dt.timedelta(n) for n in range(count)]


def prices(places, dip=137):
    """A constant price with one dip."""
    values = [Decimal("0.50" if n == dip else "9.90") for n in range(len(places))]
    return pl.DataFrame({"at": places, "price": values})


STEPS = {
    "dates": lambda n: days(n),
    "moments": lambda n: [dt.datetime(2024, 1, 1) + dt.timedelta(seconds=7 * i) for i in range(n)],
    "integers": lambda n: list(range(n)),
    "numbers": lambda n: [i / 7 for i in range(n)],
    "text": lambda n: [f"batch {i}" for i in range(n)],
    "times": lambda n: [dt.time(i // 3600, i // 60 % 60, i % 60) for i in range(n)],
}


@pytest.mark.parametrize("kind", ["line_chart", "area_chart"])
@pytest.mark.parametrize("steps", STEPS)
@pytest.mark.parametrize("count", [1500, 9000])
def test_a_constant_price_stays_level_and_keeps_its_dip_and_its_ends(chart, kind, steps, count):
    table = prices(STEPS[steps](count))
    drawn = chart(kind, table, x="at", values=["price"])
    [line] = drawn.series
    assert sorted(line.y) == [0.5, *[9.9] * (len(line.y) - 1)]
    assert len(line.y) == count if count < 2000 else len(line.y) < 3300
    marks = [(0, 0), (0, line.y.index(0.5)), (0, len(line.y) - 1)]
    assert are_behind(drawn, marks, table).arg_true().to_list() == [0, 137, count - 1]


def test_the_parts_of_a_long_stack_keep_the_same_places_and_their_own_dips(chart):
    parts = [prices(days(5000), dip).with_columns(part=dip) for dip in (137, 4001)]
    first, second = chart(
        "area_chart", pl.concat(parts), x="at", values=["price"], series="part"
    ).series
    assert first.x == second.x
    assert (min(first.y), min(second.y), max(first.y)) == (0.5, 0.5, 9.9)


@pytest.mark.parametrize(
    "periods",
    [
        days(400),
        [dt.date(1950 + n, 1, 1) for n in range(61)],
        list(range(1950, 2011)),
        [f"{2000 + n // 12}-{n % 12 + 1:02}" for n in range(61)],
        [f"{dt.date(2000 + n // 12, n % 12 + 1, 1):%b %Y}" for n in range(61)],
        [f"Q{n % 4 + 1} {2000 + n // 4}" for n in range(61)],
        [f"Week {n}" for n in range(61)],
    ],
)
def test_every_period_gets_its_own_bar_box_and_cell(chart, periods):
    table = prices(periods, dip=len(periods) - 1).reverse().with_columns(shop=pl.lit("a"))
    expected = [*[9.9] * (len(periods) - 1), 0.5]
    assert chart("bar_chart", table, category="at", values=["price"]).series[0].y == expected
    assert chart("heat_map", table, x="at", y="shop", value="price").series[0].values == expected
    assert chart("line_chart", table, x="at", values=["price"]).series[0].y == expected
    boxes = chart("box_plot", table, category="at", value="price")
    assert sum(boxes.series[0].rows) == len(periods)


def test_orders_are_totalled_by_period_to_the_last_one_and_partial_ends_are_named(chart):
    orders = pl.DataFrame({"day": days(280) * 3, "amount": Decimal("1.10")})
    bars = chart("bar_chart", orders, category="day", values=["amount"])
    assert bars.series[0].y == [16.5, *[23.1] * 39, 6.6]
    assert "only a part of the week of 30 Dec 2019 and the week of 5 Oct 2020." in bars.note
    whole = orders.filter(pl.col("day").dt.month() < 10)
    assert "part" not in chart("bar_chart", whole, category="day", period="month").note


def test_too_many_readings_for_bars_are_refused_and_not_summed(execute_node):
    settings = {"category": "at", "values": ["price"]}
    [error] = execute_node("bar_chart", settings, table=prices(days(2001))).errors
    assert '"at" has 2,001 values, and there is room for 2,000' in error
    assert "Group dates by" in error


def test_identifiers_and_rankings_show_the_largest(chart):
    table = pl.DataFrame({"customer_id": range(100), "age": range(100), "v": range(100)})
    assert chart("bar_chart", table, category="customer_id", values=["v"]).x.labels[0] == "60"
    ranked = chart("bar_chart", table, category="age", values=["v"], order="largest_first")
    assert (ranked.x.labels[0], len(ranked.x.labels)) == ("99", 40)


def test_a_period_without_orders_is_zero_and_one_without_a_reading_a_gap(chart):
    table = pl.DataFrame({"day": [dt.date(2025, m, 9) for m in (1, 1, 2, 6, 6)], "v": 2})

    def line(**settings):
        return chart("line_chart", table, x="day", period="month", **settings).series[0].y

    assert line() == [2, 1, 0, 0, 2]
    assert line(values=["v"]) == [4, 2, 0, 0, 4]
    assert line(values=["v"], function="mean") == [2, 2, None, None, 2]


def test_years_of_steady_orders_count_as_a_level_line(chart):
    table = pl.DataFrame({"day": days(1500) * 2})
    assert chart("line_chart", table, x="day").series[0].y == [2] * 1500


def test_the_prices_of_further_products_are_not_added_up_as_a_line(chart):
    table = pl.concat(prices(days(5)).with_columns(item=pl.lit(name)) for name in "abcdefghij")
    lines = chart("line_chart", table, x="at", values=["price"], series="item")
    assert {y for line in lines.series for y in line.y} == {9.9}
    assert 'The 8 largest of 10 values of "item".' in lines.note


def test_every_year_gets_a_panel(chart):
    table = pl.DataFrame({"year": range(2010, 2025), "v": range(15, 0, -1), "shop": "a"})
    bars = chart("bar_chart", table, category="shop", values=["v"], facet="year")
    assert bars.panels.labels == [str(year) for year in range(2010, 2025)]


def test_a_line_keeps_the_order_of_a_financial_year(chart):
    months = ["Oct", "Nov", "Dec", "Jan", "Feb"]
    assert chart("line_chart", prices(months), x="at").x.labels == months


def test_bars_of_decimals_show_their_places_and_cancel_exactly(chart):
    amounts = [Decimal(text) for text in ("0.10", "0.20", "-0.30")]
    table = pl.DataFrame({"total": Decimal("3.30"), "amount": amounts})
    bars = chart("bar_chart", table, category="total", values=["amount"])
    assert (bars.x.labels, bars.series[0].y) == (["3.30"], [0])


def test_two_spellings_of_an_accent_share_a_bar(chart):
    table = pl.DataFrame({"shop": ["Caf\u00e9", "Cafe\u0301"]})
    bars = chart("bar_chart", table, category="shop")
    assert (bars.x.labels, bars.series[0].y) == (["Caf\u00e9"], [2])
    assert are_behind(bars, [(0, 0)], table).all()


def test_brief_labels_round_halves_up_as_a_spreadsheet_does():
    labels = mark_labels([238_500, -238_500, 999_500, 1.125, 2.675, 0], "")
    assert labels == ["239K", "-239K", "1M", "1.13", "2.68", "0"]
