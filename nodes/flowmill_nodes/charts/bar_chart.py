from typing import Annotated

from pydantic import Field

from flowmill import Advanced, Artifact, InputColumn, NodeSettings, Table
from flowmill_nodes._common.charts import fields
from flowmill_nodes._common.charts.chart_node import ChartNode, default_title
from flowmill_nodes._common.charts.plot import Plot


class BarChartSettings(NodeSettings):
    category: InputColumn = Field(description="Draw a bar for each value of this column.")
    values: fields.Values = Field(default_factory=list)
    function: fields.Function = "sum"
    series: fields.SeriesBy = None
    stacked: bool = Field(False, description="Put a category's bars on top of each other.")
    horizontal: bool = Field(False, description="Lay the bars down, which suits long names.")
    facet: fields.FacetBy = None
    title: fields.Title = ""
    colours: fields.Colours = "standard"
    own_colours: fields.OwnColours = Field(default_factory=list)
    order: Annotated[fields.Order, Advanced()] = "automatic"
    period: Annotated[fields.Period, Advanced()] = "automatic"
    most_categories: Annotated[int, Advanced()] = Field(
        40,
        ge=1,
        le=200,
        description="Only the largest are drawn, and the chart says so. Dates and numbers are all "
        'drawn, unless the order is "Largest first".',
    )
    x_title: fields.AxisTitle = Field("", title="Title of the categories")
    y_title: fields.AxisTitle = Field("", title="Title of the values")
    percent: fields.Percent = False


class BarChart(ChartNode[BarChartSettings]):
    """Compare categories by the length of their bars.

    The node combines the rows of each category itself, so you need no Aggregate before it. Bars
    start at zero. Rows without a category get a bar named "(missing)". No date or number is left
    out, and a table with one row for each date gets a bar for each.
    """

    title = "Bar Chart"
    icon = "chart-bar"
    keywords = (
        "chart",
        "graph",
        "plot",
        "column chart",
        "stacked",
        "PivotChart",
        "Interactive Chart",
    )

    @classmethod
    def summary(cls, settings: BarChartSettings) -> str:
        return default_title(settings.values, settings.category)

    def build(self, settings: BarChartSettings, table: Table) -> Artifact:
        plot = Plot(table, settings.category, *settings.values, settings.series, settings.facet)
        plot.measure(settings.values, settings.function, "values", settings.series)
        plot.category(
            "x", settings.category, settings.most_categories, settings.order, settings.period
        )
        return plot.summary_chart(
            "bar", settings, stacked=settings.stacked, horizontal=settings.horizontal
        )
