from __future__ import annotations

import re
import unicodedata
from typing import Annotated, Any, Literal

from pydantic import Field

from flowmill import (
    Advanced,
    Artifact,
    InputColumn,
    InputFile,
    NodeError,
    NodeSettings,
    ShownWhen,
    Table,
    col,
    counted,
)
from flowmill.sdk.charts import Axis, Region, positions
from flowmill_nodes._common.charts import axes, fields
from flowmill_nodes._common.charts.chart_node import ChartNode, default_title
from flowmill_nodes._common.charts.geojson import Feature, read_regions
from flowmill_nodes._common.charts.plot import Plot, series_of
from flowmill_nodes._common.coordinates import check_places, degrees

_MOST_POINTS = 10_000
_CELLS = 120
_FOR_POINTS, _FOR_REGIONS = ShownWhen("show", ("points",)), ShownWhen("show", ("regions",))


class MapSettings(NodeSettings):
    show: Literal["points", "regions"] = Field(
        "points", description="Draw a point for each place, or colour the regions of a file."
    )
    latitude: Annotated[InputColumn | None, _FOR_POINTS] = Field(None, description="Degrees north.")
    longitude: Annotated[InputColumn | None, _FOR_POINTS] = Field(None, description="Degrees east.")
    series: Annotated[fields.SeriesBy, _FOR_POINTS] = None
    region: Annotated[InputColumn | None, _FOR_REGIONS] = Field(
        None, description="The name or the code of each row's region."
    )
    path: InputFile | None = Field(
        None, title="GeoJSON file", description="The regions to colour, or to draw behind points."
    )
    value: fields.Value = None
    function: fields.Function = "sum"
    title: fields.Title = ""
    colours: fields.Colours = "standard"
    own_colours: fields.OwnColours = Field(default_factory=list)
    name_property: Annotated[str, _FOR_REGIONS, Advanced()] = Field(
        "", description="The property that names the file's regions. If empty, the best fit."
    )


class MapChart(ChartNode[MapSettings]):
    """Draw places as points, or colour the regions of a GeoJSON file by a value.

    Nothing is fetched from a network, so the only background is the file that you choose. Regions
    are matched by name or code, whatever the letter case, and those without rows stay blank. Above
    10,000 rows, places that lie close together share a point.
    """

    title = "Map"
    icon = "map-outline"
    keywords = ("Report Map", "filled map", "choropleth", "geospatial view", "geojson")

    @classmethod
    def summary(cls, settings: MapSettings) -> str:
        by = settings.region if settings.show == "regions" else settings.series
        return default_title(settings.value, by or "place")

    def build(self, settings: MapSettings, table: Table) -> Artifact:
        is_points = settings.show == "points"
        for name in ("latitude", "longitude") if is_points else ("region", "path"):
            if not getattr(settings, name):
                what = "GeoJSON file" if name == "path" else f"{name} column"
                raise NodeError(f"No {what} is chosen.", "Choose one.", setting=name)
        plot = Plot(
            table,
            *(settings.latitude, settings.longitude, settings.series),
            *(settings.region, settings.value),
        )
        plot.measure([settings.value] if settings.value else [], settings.function, "value")
        if is_points:
            _place_points(plot, settings, table)
        features = []
        if settings.path:
            self.context.watch(settings.path)
            features = read_regions(settings.path)
        places = [None] * len(features) if is_points else _place_regions(plot, settings, features)
        measured = ""
        if is_points and not settings.value:
            marks = plot.grouped({})
        else:
            marks, measured = plot.summed_up("values" if is_points else "y")
        if not is_points:
            plot.titled("y", measured)
            marks = marks.filter(marks["x"].is_in([at for at in places if at is not None]))
        return plot.artifact(
            "map",
            series_of(marks),
            settings,
            self.summary(settings),
            value_title=measured if is_points else "",
            regions=[
                Region(rings=feature.rings, place=place)
                for feature, place in zip(features, places, strict=True)
            ],
        )


def _place_points(plot: Plot, settings: MapSettings, table: Table) -> None:
    assert settings.latitude and settings.longitude
    if settings.value and settings.series:
        raise NodeError(
            "Colours can show a value or tell groups apart, but not both.",
            'Clear "Value" or "Colour by".',
            setting="series",
        )
    north = degrees(table, settings.latitude, "latitude")
    east = degrees(table, settings.longitude, "longitude")
    plot.need_numbers(settings.latitude, "latitude")
    plot.need_numbers(settings.longitude, "longitude")
    check_places(plot.rows.select(north=north, east=east), "The table", "latitude")
    plot.split(settings.series, None)
    is_dense = plot.rows.height > _MOST_POINTS
    for side, name in (("x", settings.longitude), ("y", settings.latitude)):
        bins = axes.even_bins(*plot.extent(plot.amount(name)), _CELLS) if is_dense else None
        plot.axes[side] = Axis(title=name, column=name, bins=bins)
    if is_dense:
        plot.notes.append("Places that lie close together share a point.")


def _place_regions(plot: Plot, settings: MapSettings, features: list[Feature]) -> list[int | None]:
    """Make the axis of the table's regions, and give each feature's place on it."""
    assert settings.region
    name, dtype = settings.region, plot.dtype(settings.region)
    values = plot.rows.select(positions.key(col(name), dtype, None)).to_series()
    keys = values.unique(maintain_order=True).to_list()
    plot.axes["x"] = axes.category_axis(keys, name, dtype, None)
    places: dict[str, int] = {}
    for place, key in enumerate(keys):
        if (plain := _plain(key)) and places.setdefault(plain, place) != place:
            raise NodeError(
                f'"{keys[places[plain]]}" and "{key}" in "{name}" are one region, spelt two ways.',
                "Give them one spelling with Clean Text first.",
                setting="region",
            )
    spellings = {
        each: [_plain(feature.properties.get(each)) for feature in features]
        for each in dict.fromkeys(each for feature in features for each in feature.properties)
    }
    chosen = settings.name_property or max(
        spellings, key=lambda each: len(places.keys() & spellings[each])
    )
    if chosen not in spellings:
        raise NodeError(
            f'The file\'s regions have no property "{chosen}".',
            f"Use one of these: {', '.join(spellings)}.",
            setting="name_property",
        )
    matched = [places.get(spelling) for spelling in spellings[chosen]]
    if lost := sorted(set(range(len(keys))).difference(matched)):
        examples = ", ".join(f'"{plot.axes["x"].labels[place]}"' for place in lost[:3])
        note = f'The file has no region for {counted(len(lost), "value")} of "{name}": {examples}'
        plot.notes.append(note + ("…" if len(lost) > 3 else "."))
        plot.context.warn(plot.notes[-1])
    return matched


def _plain(name: Any) -> str:
    """Spell a name or a code so that "Ohio" equals "OHIO", and "06" equals 6."""
    text = unicodedata.normalize("NFC", "" if name is None else str(name)).strip().casefold()
    return re.sub(r"^0*(\d+?)(\.0*)?$", r"\1", text)
