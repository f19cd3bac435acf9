from pydantic import Field

from flowmill import Artifact, NodeSettings, Table, counted, pl
from flowmill.sdk.charts import Axis, formatting
from flowmill_nodes._common.charts import axes, fields
from flowmill_nodes._common.charts.chart_node import ChartNode
from flowmill_nodes._common.charts.plot import Plot, series_of


class HistogramSettings(NodeSettings):
    column: fields.NumberColumn = Field(description="The numbers to count.")
    bins: int | None = Field(
        None,
        ge=1,
        le=500,
        title="Number of ranges",
        description="If empty, the ranges have round edges and suit the number of rows.",
    )
    series: fields.SeriesBy = None
    facet: fields.FacetBy = None
    title: fields.Title = ""
    colours: fields.Colours = "standard"
    own_colours: fields.OwnColours = Field(default_factory=list)
    x_title: fields.AxisTitle = ""


class Histogram(ChartNode[HistogramSettings]):
    """Show how numbers are distributed, by counting the rows in ranges of equal width.

    A range includes its lower edge but not its upper one, so 10 is counted in the range from 10 to
    20. Only the last range includes both. (Excel includes the upper edges.) Series are stacked.
    """

    title = "Histogram"
    icon = "chart-histogram"
    keywords = ("distribution", "frequency", "graph", "plot")

    @classmethod
    def summary(cls, settings: HistogramSettings) -> str:
        return f"Distribution of {settings.column}"

    def build(self, settings: HistogramSettings, table: Table) -> Artifact:
        name = settings.column
        plot = Plot(table, name, settings.series, settings.facet)
        plot.need_numbers(name, "column")
        low, high = plot.extent(plot.amount(name))
        if settings.bins:
            bins = axes.even_bins(low, high, settings.bins)
        else:
            about = min(max(round(2 * plot.rows.height ** (1 / 3)), 8), 50)
            bins = axes.round_bins(low, high, about, table.dtype(name).is_integer())
        plot.axes["x"] = Axis(title=settings.x_title or name, column=name, bins=bins)
        plot.titled("y", "Number of rows")
        plot.split(settings.series, settings.facet)
        marks = plot.grouped({"y": pl.len()})
        rows = counted(int(marks["rows"].sum()), "row")
        plot.notes.insert(0, f"{rows}, counted in ranges of {formatting.number(bins.width)}.")
        series = series_of(marks)
        return plot.artifact("histogram", series, settings, self.summary(settings), stacked=True)
