"""Gathers a chart from a table: its axes, its marks, and what its small print must own up to."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from flowmill import Artifact, NodeError, Table, col, counted, field, pl
from flowmill.charting import places
from flowmill.charting.chart import Axis, Chart, Kind, Period, Series
from flowmill.charting.fonts import warn_of_boxes
from flowmill.values.aggregates import AGGREGATES, aggregate
from flowmill.values.empty import empty_columns
from flowmill.values.types import type_name
from flowmill_nodes._templates import Template
from flowmill_nodes.charts import _axes
from flowmill_nodes.charts._base import FunctionName, PeriodChoice, what_by

MOST_COLOURS = 8
MOST_PANELS = 12
MOST_PLACES = 1100
# Beyond this, a chosen period is refused.
_MOST_PERIODS = 5000


class Plot:
    def __init__(self, table: Table, *columns: str | None) -> None:
        self.context = table.context
        self._table = table.select(dict.fromkeys(name for name in columns if name))
        self.axes: dict[str, Axis] = {}
        self.notes: list[str] = []
        # What each mark measures, by its name in the legend. With none, rows are counted.
        self._measures: dict[str, pl.Expr] = {}
        self._measured: list[str] = []
        self._function: FunctionName = "sum"
        self._rows: pl.DataFrame | None = None

    @property
    def rows(self) -> pl.DataFrame:
        """Read only after the settings are checked, so that their faults show before executing."""
        if self._rows is None:
            self._rows = self._table.collect().rename(field)
        return self._rows

    def dtype(self, name: str) -> pl.DataType:
        return self._table.dtype(name)

    def need_numbers(self, name: str, setting: str, or_dates: bool = False) -> None:
        if empty_columns(self._table, [name]):
            self._table = self._table.with_columns({name: col(name).cast(pl.Float64)})
            self._rows = None
        dtype = self.dtype(name)
        if not (dtype.is_numeric() or (or_dates and places.is_moment(dtype))):
            raise NodeError(
                f'Column "{name}" has the type {type_name(dtype)}, but this chart needs '
                f"numbers{' or dates' if or_dates else ''}.",
                "Choose another column, or convert this one with Change Type first.",
                setting=setting,
            )

    def amount(self, name: str) -> pl.Expr:
        return places.amount(col(name), self.dtype(name))

    def measure(
        self, names: list[str], function: FunctionName, setting: str, series: str | None = None
    ) -> None:
        names = list(dict.fromkeys(names))
        if len(names) > 1 and series:
            raise NodeError(
                "Colours can tell apart several value columns or the values of one column, "
                "but not both.",
                'Keep one value column, or move this column to "Panel for each".',
                setting="series",
            )
        if len(names) > MOST_COLOURS:
            remedy = f"Choose {MOST_COLOURS} columns at most."
            raise NodeError("There are more columns than colours.", remedy, setting=setting)
        self._measured, self._function = names, function
        for name in names:
            value, dtype = col(name), self.dtype(name)
            if function not in ("count", "count_distinct"):
                if dtype != pl.Boolean:
                    self.need_numbers(name, setting)
                value, dtype = self.amount(name), pl.Float64()
            self._measures[name] = aggregate(function, value, dtype).cast(pl.Float64)
        if len(names) > 1:
            self.axes["colours"] = Axis(scale="category", labels=names)

    def category(
        self,
        side: str,
        name: str | None,
        most: int,
        order: str = "automatic",
        period: PeriodChoice = "automatic",
        other: bool = False,
    ) -> None:
        """Values beyond the `most` largest are left out, or with `other` drawn as one."""
        if name is None:
            return
        dtype, found = self.dtype(name), self._period(name, period, most)
        rows, key = self.rows, places.key(col(name), dtype, found)
        size = next(iter(self._measures.values()), pl.len())
        if found and order != "largest_first":
            # Finding each row's period is slow, and sizes matter only if some must go.
            distinct = rows.select(col(name).unique(maintain_order=True))
            if distinct.select(key.n_unique()).item() <= most:
                rows, size = distinct, pl.len()
        groups = rows.lazy().group_by(key=key, maintain_order=True)
        sizes = self.context.collect(groups.agg(value=col(name).first(), size=size))
        if sizes.height > most and other:
            most -= 1
        axis = _axes.categories(sizes, name, dtype, found, order, most)
        if sizes.height > most and other:
            labels = [*axis.labels, f"Other ({sizes.height - most:,})"]
            axis = axis.model_copy(update={"labels": labels, "has_other": True})
        elif sizes.height > most:
            self.notes.append(f'The {most} largest of {sizes.height:,} values of "{name}".')
        self.axes[side] = axis

    def along(self, name: str, period: PeriodChoice) -> None:
        """The x axis of a line: dates, numbers, or any other values in the table's order."""
        dtype = self.dtype(name)
        if places.is_moment(dtype):
            found = self._period(name, period, MOST_PLACES)
            self.axes["x"] = Axis(title=name, column=name, scale="moment", period=found)
            distinct = self.rows.select(col(name).unique())
            if distinct.select(self.place("x").n_unique()).item() > _MOST_PERIODS:
                raise NodeError(
                    f'"{name}" covers more than {_MOST_PERIODS:,} {found}s, too many to draw.',
                    "Choose a longer period, or filter the rows first.",
                    setting="period",
                )
        elif not dtype.is_numeric():
            self.category("x", name, 200, "as_in_table")
        else:
            bins = None
            if self.rows.get_column(field(name)).n_unique() > MOST_PLACES:
                bins = _axes.even_bins(*self.extent(self.amount(name)), 500)
                self.notes.append(f'"{name}" is grouped into {bins.count} equal ranges.')
            self.axes["x"] = Axis(title=name, column=name, bins=bins)

    def split(self, series: str | None, facet: str | None) -> None:
        # By name, so that a value has the same colour in charts of different measures.
        self.category("colours", series, MOST_COLOURS, "by_name", other=True)
        self.category("panels", facet, MOST_PANELS, "by_name")

    def _period(self, name: str, chosen: PeriodChoice, most: int) -> Period | None:
        if not places.is_moment(self.dtype(name)):
            return None
        return _axes.choose_period(self.rows.get_column(field(name)).alias("v"), chosen, most)

    def extent(self, value: pl.Expr) -> tuple[float, float]:
        low, high = self.rows.select(low=value.min(), high=value.max()).row(0)
        return low or 0.0, high or 0.0

    def place(self, side: str) -> pl.Expr:
        axis = self.axes[side]
        return places.place(axis, col(axis.column), self.dtype(axis.column))

    def grouped(self, values: Mapping[str, pl.Expr]) -> pl.DataFrame:
        """A row for each mark: its place on each axis, its number of rows, and these values."""
        sides = [side for side, axis in self.axes.items() if axis.column]
        keys = [self.place(side).alias(f"\0{side}") for side in sides]
        query = self.rows.lazy().group_by(keys or pl.lit(0).alias("\0"))
        marks = self.context.collect(query.agg(rows=pl.len(), **values))
        marks = marks.rename(lambda name: name.removeprefix("\0"))
        for side in sides:
            axis, lacking = self.axes[side], marks.filter(pl.col(side).is_null())["rows"].sum()
            marks = marks.drop_nulls(side)
            if axis.scale != "category":
                self.left_out(int(lacking), axis.column, axis.logarithmic)
        absent = [side for side in ("x", "colours", "panels") if side not in sides]
        return marks.with_columns(**dict.fromkeys(absent, 0)).sort("panels", "colours", "x", *sides)

    def left_out(self, count: int, name: str, logarithmic: bool = False) -> None:
        if count:
            what = "positive value" if logarithmic else "value to draw"
            has, verb = ("has", "is") if count == 1 else ("have", "are")
            self.notes.append(
                f'{counted(count, "row")} {has} no {what} in "{name}" and {verb} left out.'
            )

    def summed_up(self, into: str = "y") -> tuple[list[Series], str]:
        """The series of what is measured, and the title of that."""
        measures = self._measures or {"Rows": pl.len().cast(pl.Float64)}
        marks = self.grouped({f"m{i}": value for i, value in enumerate(measures.values())})
        if self._function not in ("count", "count_distinct"):
            for name in self._measured:
                self.left_out(self.rows.select(self.amount(name).null_count()).item(), name)
        title = ", ".join(measures)
        periods = [axis.period for axis in self.axes.values() if axis.period]
        is_summary = marks["rows"].sum() > marks.height or self._function.startswith("count")
        if not self._measures:
            title = "Number of rows"
        elif is_summary:
            title = f"{AGGREGATES[self._function].title} of {title}"
        if is_summary:
            per = f" per {periods[0]}" if periods else ""
            rows = counted(int(marks["rows"].sum()), "row")
            said = f"{title}{per}, from {rows}." if self._measures else f"{rows}, counted{per}."
            self.notes.insert(0, said)
        found = []
        for index in range(len(measures)):
            named = marks.with_columns(pl.col(f"m{index}").alias(into), pl.col("colours") + index)
            found += series_of(named)
        return found, title

    def artifact(
        self, kind: Kind, series: list[Series], title: str, plain_title: str, **more: Any
    ) -> Artifact:
        if not self.rows.height:
            self.context.warn("The input has no rows, so the chart is empty.")
            self.notes = ["The table has no rows."]
        elif not any(v is not None for each in series for v in each.values or each.y):
            self.context.warn("No row has a value to draw, so the chart is empty.")
        filled = Template(self.context, title, "title").fill() if title else plain_title
        facts = {"title": filled, "note": " ".join(self.notes), **self.axes, **more}
        chart = Chart(kind=kind, series=series, **facts).artifact()
        warn_of_boxes(self.context, chart)
        return chart

    def titled(self, side: str, title: str, **changes: Any) -> None:
        axis = self.axes.get(side, Axis())
        self.axes[side] = axis.model_copy(update={"title": title or axis.title, **changes})

    def summary_chart(self, kind: Kind, settings: Any, **more: Any) -> Artifact:
        """Finish a bar, line or area chart, whose x axis is chosen."""
        self.split(settings.series, settings.facet)
        series, measured = self.summed_up()
        self.titled("x", settings.x_title)
        self.titled("y", settings.y_title or measured, percent=settings.percent)
        plain_title = what_by(settings.values, self.axes["x"].column)
        return self.artifact(kind, series, settings.title, plain_title, **more)


def series_of(
    marks: pl.DataFrame, more: Callable[[pl.DataFrame], dict[str, Any]] = lambda _: {}
) -> list[Series]:
    return [
        Series(
            panel=part["panels"][0],
            colour=part["colours"][0],
            **{name: part[name].to_list() for name in ("x", "y", "rows", "values") if name in part},
            **more(part),
        )
        for part in marks.partition_by("panels", "colours")
    ]
