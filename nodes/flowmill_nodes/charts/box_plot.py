from __future__ import annotations

from pydantic import Field

from flowmill import Artifact, InputColumn, NodeSettings, Table, counted, np, pl
from flowmill.sdk.charts import Axis, Box
from flowmill_nodes._common.charts import fields
from flowmill_nodes._common.charts.chart_node import ChartNode, default_title
from flowmill_nodes._common.charts.plot import Plot, series_of

_MOST_OUTLIERS = 25


class BoxPlotSettings(NodeSettings):
    value: fields.NumberColumn = Field(description="The numbers to describe.")
    category: InputColumn | None = Field(
        None, description="Draw a box for each value of this column."
    )
    series: fields.SeriesBy = None
    facet: fields.FacetBy = None
    horizontal: bool = Field(False, description="Lay the boxes down, which suits long names.")
    title: fields.Title = ""
    colours: fields.Colours = "standard"
    own_colours: fields.OwnColours = Field(default_factory=list)
    x_title: fields.AxisTitle = Field("", title="Title of the categories")
    y_title: fields.AxisTitle = Field("", title="Title of the values")


class BoxPlot(ChartNode[BoxPlotSettings]):
    """Compare the spread of numbers between groups: median, quartiles and outliers.

    Quartiles are those of Excel's QUARTILE.INC. The whiskers reach the furthest values within 1.5
    box lengths. Values beyond that are outliers, and the 25 furthest at each end are drawn.
    """

    title = "Box Plot"
    icon = "chart-box-outline"
    keywords = ("box and whisker", "quartiles", "outliers", "spread", "graph")

    @classmethod
    def summary(cls, settings: BoxPlotSettings) -> str:
        return (
            default_title(settings.value, settings.category)
            if settings.category
            else settings.value
        )

    def build(self, settings: BoxPlotSettings, table: Table) -> Artifact:
        plot = Plot(table, settings.value, settings.category, settings.series, settings.facet)
        plot.need_numbers(settings.value, "value")
        plot.axes["x"] = Axis(scale="category", labels=[""])
        plot.category("x", settings.category, 40, "by_name")
        plot.split(settings.series, settings.facet)
        plot.titled("x", settings.x_title)
        plot.titled("y", settings.y_title or settings.value, format=plot.format_of(settings.value))
        value = plot.amount(settings.value)
        groups = plot.grouped({"numbers": value}).with_columns(pl.col("numbers").list.drop_nulls())
        groups = groups.with_columns(rows=pl.col("numbers").list.len()).filter(pl.col("rows") > 0)
        described = [_described(numbers) for numbers in groups["numbers"]]
        marks = groups.with_row_index().with_columns(
            y=pl.Series([median for median, _, _ in described], dtype=pl.Float64)
        )
        rows = counted(int(marks["rows"].sum()), "row")
        plot.notes.insert(
            0, f"Median and quartiles of {rows}; whiskers reach 1.5 box lengths at most."
        )
        if hidden := sum(count for _, _, count in described):
            plot.notes.append(f"Only the furthest outliers are drawn; {hidden:,} more lie nearer.")
        plot.left_out(plot.rows.select(value.null_count()).item(), settings.value)
        series = series_of(marks, lambda box: {"boxes": [described[i][1] for i in box["index"]]})
        return plot.artifact(
            "box", series, settings, self.summary(settings), horizontal=settings.horizontal
        )


def _described(numbers: pl.Series) -> tuple[float, Box, int]:
    """Compute a box's median, its shape and the number of outliers that are not drawn."""
    values = numbers.to_numpy()
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    reach = 1.5 * (upper - lower)
    below, above = values < lower - reach, values > upper + reach
    inside = values[~(below | above)]
    low, high = np.sort(values[below]), np.sort(values[above])
    outliers = [*low[:_MOST_OUTLIERS], *high[-_MOST_OUTLIERS:]]
    box = Box(
        lower_whisker=min(inside.min(), lower),
        lower_quartile=lower,
        upper_quartile=upper,
        upper_whisker=max(inside.max(), upper),
        outliers=outliers,
    )
    return float(median), box, len(low) + len(high) - len(outliers)
