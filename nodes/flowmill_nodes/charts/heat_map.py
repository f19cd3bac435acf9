from typing import Annotated

from pydantic import Field

from flowmill import Advanced, Artifact, InputColumn, NodeSettings, Table
from flowmill_nodes._common.charts import fields
from flowmill_nodes._common.charts.chart_node import ChartNode, default_title
from flowmill_nodes._common.charts.plot import Plot, series_of

_MOST_CATEGORIES = 60


class HeatMapSettings(NodeSettings):
    x: InputColumn = Field(title="Across", description="Its values run from left to right.")
    y: InputColumn = Field(title="Down", description="Its values run from top to bottom.")
    value: fields.Value = None
    function: fields.Function = "sum"
    facet: fields.FacetBy = None
    title: fields.Title = ""
    colours: fields.Colours = "standard"
    own_colours: fields.OwnColours = Field(default_factory=list)
    order: Annotated[fields.Order, Advanced()] = "automatic"
    period: Annotated[fields.Period, Advanced()] = "automatic"


class HeatMap(ChartNode[HeatMapSettings]):
    """Colour a grid of two columns' values by a sum, a mean or the number of rows.

    A cell without rows stays blank. Negative and positive values get different hues. All dates and
    numbers are drawn. For other columns, each axis shows the 60 largest categories.
    """

    title = "Heat Map"
    icon = "grid"
    keywords = ("Heatmap", "Heat Plot", "colour scale", "matrix", "graph")

    @classmethod
    def summary(cls, settings: HeatMapSettings) -> str:
        return default_title(settings.value, f"{settings.y} and {settings.x}")

    def build(self, settings: HeatMapSettings, table: Table) -> Artifact:
        plot = Plot(table, settings.x, settings.y, settings.value, settings.facet)
        plot.measure([settings.value] if settings.value else [], settings.function, "value")
        for side, name in (("x", settings.x), ("y", settings.y)):
            plot.category(side, name, _MOST_CATEGORIES, settings.order, settings.period)
        plot.split(None, settings.facet)
        marks, measured = plot.summed_up("values")
        return plot.artifact(
            "heat_map",
            series_of(marks),
            settings,
            self.summary(settings),
            value_title=measured,
        )
