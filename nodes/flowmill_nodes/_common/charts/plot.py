"""Builds a chart's axes, marks and notes from a table. A mark is one bar, point or cell."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from propcache import cached_property

from flowmill import Artifact, Fix, NodeError, Table, col, counted, field, pl
from flowmill.sdk.charts import Axis, Chart, Kind, Period, Series, positions, warn_of_boxes
from flowmill.sdk.tables import empty_columns
from flowmill.sdk.values import AGGREGATES, aggregate, composed_series, type_name
from flowmill_nodes._common.charts import axes, line_marks
from flowmill_nodes._common.charts.chart_node import default_title
from flowmill_nodes._common.charts.fields import FunctionName, PeriodChoice, palette
from flowmill_nodes._common.templates import Template

MOST_COLOURS = 8
MOST_PANELS = 12
# Times and numbers are drawn all, or not at all. These are the limits of that, by axis.
_MOST_ON_A_SCALE = {"x": 2000, "y": 2000, "panels": 36}
_MOST_STEPS = 100_000
# Rows at moments or at measured numbers are counted in at most about so many ranges.
_MOST_RANGES = 400


class Plot:
    """A chart under construction: choose its measures and axes, then make its artifact."""

    def __init__(self, table: Table, *columns: str | None) -> None:
        self.context = table.context
        self._table = table.select(dict.fromkeys(name for name in columns if name))
        self._columns = [name for name in columns if name]
        self.axes: dict[str, Axis] = {}
        self.notes: list[str] = []
        # What each mark measures, by its name in the legend. With none, rows are counted.
        self._measures: dict[str, pl.Expr] = {}
        self._measured: list[str] = []
        self._function: FunctionName = "sum"
        self._rows: pl.DataFrame | None = None
        self._counts = False
        self._has_chosen_period = False

    @property
    def rows(self) -> pl.DataFrame:
        """The table's rows, read late so that faulty settings show before a run."""
        if self._rows is None:
            rows = self._table.collect().rename(field)
            # Both spellings of é are drawn alike, so they are one category.
            self._rows = rows.with_columns(composed_series(c) for c in rows if c.dtype == pl.String)
        return self._rows

    def dtype(self, name: str) -> pl.DataType:
        return self._table.dtype(name)

    def format_of(self, name: str, period: Period | None = None) -> str:
        """Return a column's display format, unless its dates are grouped by another period."""
        dtype = self.dtype(name)
        suits = dtype.is_numeric() or (positions.is_moment(dtype) and period in (None, "day"))
        return self._table.formats.get(name, "") if suits else ""

    @property
    def measure_format(self) -> str:
        """The display format that all measured columns have, if their marks are in their unit."""
        formats = {self.format_of(name) for name in self._measured}
        return formats.pop() if len(formats) == 1 and not self._counts else ""

    def need_numbers(self, name: str, setting: str, or_dates: bool = False) -> None:
        if empty_columns(self._table, [name]):
            self._table = self._table.with_columns({name: col(name).cast(pl.Float64)})
            self._rows = None
        dtype = self.dtype(name)
        if not (dtype.is_numeric() or (or_dates and positions.is_moment(dtype))):
            raise NodeError(
                f'Column "{name}" has the type {type_name(dtype)}, but this chart needs '
                f"numbers{' or dates' if or_dates else ''}.",
                "Choose another column, or convert this one with Change Type first.",
                setting=setting,
            )

    def amount(self, name: str) -> pl.Expr:
        return positions.amount(col(name), self.dtype(name))

    def measure(
        self, names: list[str], function: FunctionName, setting: str, series: str | None = None
    ) -> None:
        """Choose the columns that each mark summarises. With none, it counts rows."""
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
        self._counts = not names or function in ("count", "count_distinct")
        for name in names:
            value, dtype = col(name), self.dtype(name)
            if not self._counts and not dtype.is_decimal():
                if dtype != pl.Boolean:
                    self.need_numbers(name, setting)
                value, dtype = self.amount(name), pl.Float64()
            limit = self._table.limit(name) if dtype.is_decimal() else None
            exact = aggregate(
                function, value, dtype, context=self.context, limit=limit, column=name
            )
            self._measures[name] = exact.cast(pl.Float64)
        if len(names) > 1:
            self.axes["colours"] = Axis(scale="category", labels=names)

    @cached_property
    def _has_row_per_point(self) -> bool:
        """Whether the rows are readings, such as a price for each day, and not items to total."""
        if self._counts or not self._measures:
            return False
        keys = Counter(self._columns) - Counter(self._measured)
        points = self.rows.select(pl.struct(map(col, keys)).hash().approx_n_unique()).item()
        # A few repeated rows do not make a list of readings something else.
        return bool(points > 0.9 * self.rows.height)

    def category(
        self,
        side: str,
        name: str | None,
        most: int,
        order: str = "automatic",
        period: PeriodChoice = "automatic",
        other: bool = False,
    ) -> None:
        """Make an axis with a place for each value of a column.

        Only the `most` largest are drawn, unless they are times or numbers in their own order. With
        `other`, the rest are drawn as one category.
        """
        if name is None:
            return
        dtype, limit = self.dtype(name), _MOST_ON_A_SCALE.get(side, most)
        unit = self._period(name, period, most, 0 if other else limit)
        sizes = self._sizes(name, unit, 0 if order == "largest_first" else most)
        count = sizes.height
        is_scale = not other and order != "largest_first" and axes.is_scale(sizes, name, dtype)
        if count > most and not is_scale:
            sizes = axes.largest(sizes, most - other)
            if not other:
                self.notes.append(f'The {most} largest of {count:,} values of "{name}".')
        elif count > most and side == "colours":
            sizes = axes.in_order(sizes, dtype, order).tail(most)
            self.notes.append(f'The last {most} of {count:,} values of "{name}".')
        elif count > limit:
            raise _too_many(side, name, count, dtype)
        keys = axes.in_order(sizes, dtype, order)["key"].to_list()
        if unit and order in ("automatic", "by_name") and len(keys) == count:
            room = most if other else min(max(most, 2 * count), limit)
            keys = axes.without_gaps(keys, unit, room)
        axis = axes.category_axis(keys, name, dtype, unit, self.format_of(name, unit))
        if count > most and other:
            labels = [*axis.labels, f"Other ({count - sizes.height:,})"]
            axis = axis.model_copy(update={"labels": labels, "has_other": True})
        self.axes[side] = axis

    def _sizes(self, name: str, period: Period | None, most: float) -> pl.DataFrame:
        """Return each category's key, value and size. Sizes count only above `most` categories."""
        rows, key = self.rows, positions.key(col(name), self.dtype(name), period)
        size = next(iter(self._measures.values()), pl.len())
        if period:
            # Finding each row's period is slow.
            distinct = rows.select(col(name).unique(maintain_order=True))
            if distinct.select(key.n_unique()).item() <= most:
                rows, size = distinct, pl.len()
        groups = rows.lazy().group_by(key=key, maintain_order=True)
        return self.context.collect(groups.agg(value=col(name).first(), size=size))

    def _period(self, name: str, chosen: PeriodChoice, most: int, limit: int) -> Period | None:
        """Choose the period that dates are grouped by. Up to `limit` readings stay apart."""
        if not positions.is_moment(self.dtype(name)):
            return None
        if chosen != "automatic":
            return chosen
        values = self.rows.get_column(field(name)).unique()
        # Past the limit too, since a sum of readings would be a value that none of them has.
        has_room = limit and (len(values) <= limit or self._function == "sum")
        if len(values) <= most or (has_room and self._has_row_per_point):
            return axes.own_period(values)
        return axes.shortest_period(values, most)

    def along(self, name: str, chosen: PeriodChoice) -> None:
        """Make the x axis of a line. Each value keeps its place, unless rows are counted."""
        dtype, values = self.dtype(name), self.rows.get_column(field(name))
        if positions.is_moment(dtype):
            self._has_chosen_period = chosen != "automatic"
            period = axes.own_period(values) if chosen == "automatic" else chosen
            if chosen == "automatic" and self._counts and period in (None, "minute", "hour"):
                # Each moment would count 1.
                period = axes.period_for_counts(values, period, _MOST_RANGES)
            self.axes["x"] = Axis(title=name, column=name, scale="moment", period=period)
        elif dtype.is_numeric():
            bins = None
            if self._counts and not dtype.is_integer() and values.n_unique() > _MOST_RANGES:
                bins = axes.round_bins(*self.extent(self.amount(name)), _MOST_RANGES // 4, False)
                self.notes.append(f'"{name}" is grouped into {bins.count} equal ranges.')
            self.axes["x"] = Axis(title=name, column=name, bins=bins)
        else:
            steps = self._sizes(name, None, 0)
            if steps.height > _MOST_STEPS:
                raise NodeError(
                    f'"{name}" has {steps.height:,} values, and a line has room for '
                    f"{_MOST_STEPS:,} that are neither dates nor numbers.",
                    "Convert it with Change Type, or filter the rows first.",
                    setting="x",
                )
            steps = axes.in_order(steps, dtype, axes.order_of_steps(steps["key"], dtype))
            self.axes["x"] = axes.category_axis(steps["key"].to_list(), name, dtype, None)

    def split(self, series: str | None, facet: str | None, stacked: bool = True) -> None:
        """Make the axes for colours and panels."""
        # Beside other readings, the sum of several would pass for one.
        is_apart = series and not stacked and self._function == "sum" and self._has_row_per_point
        # By name, so that a value has the same colour in charts of different measures.
        self.category("colours", series, MOST_COLOURS, "by_name", other=not is_apart)
        self.category("panels", facet, MOST_PANELS, "by_name")

    def extent(self, value: pl.Expr) -> tuple[float, float]:
        low, high = self.rows.select(low=value.min(), high=value.max()).row(0)
        return low or 0.0, high or 0.0

    def place(self, side: str) -> pl.Expr:
        axis = self.axes[side]
        return positions.place(axis, col(axis.column), self.dtype(axis.column))

    def grouped(self, values: Mapping[str, pl.Expr]) -> pl.DataFrame:
        """Return a row for each mark: its place on each axis, its row count and `values`."""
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

    def summed_up(self, into: str = "y") -> tuple[pl.DataFrame, str]:
        """Compute the measures, and return the marks with a title for what they measure."""
        measures = self._measures or {"Rows": pl.len().cast(pl.Float64)}
        marks = self.grouped({f"m{i}": value for i, value in enumerate(measures.values())})
        if not self._counts:
            for name in self._measured:
                self.left_out(self.rows.select(self.amount(name).null_count()).item(), name)
        title = ", ".join(measures)
        dated = next(((a.column, a.period) for a in self.axes.values() if a.period), None)
        is_summary = marks["rows"].sum() > marks.height or self._function.startswith("count")
        if not self._measures:
            title = "Number of rows"
        elif is_summary:
            title = f"{AGGREGATES[self._function].title} of {title}"
        if is_summary:
            per = f" per {dated[1]}" if dated else ""
            rows = counted(int(marks["rows"].sum()), "row")
            note = f"{title}{per}, from {rows}." if self._measures else f"{rows}, counted{per}."
            if dated and (self._counts or self._function == "sum"):
                ends = axes.partial_ends(self.rows.get_column(field(dated[0])), dated[1])
                note += f" The rows cover only a part of {' and '.join(ends)}." if ends else ""
            self.notes.insert(0, note)
        by_measure = (
            marks.with_columns(pl.col(f"m{index}").alias(into), pl.col("colours") + index)
            for index in range(len(measures))
        )
        return pl.concat(by_measure), title

    def _as_lines(self, marks: pl.DataFrame, stacked: bool) -> pl.DataFrame:
        x = self.axes["x"]
        if x.period and marks.height:
            is_total = self._function == "sum" and marks["rows"].sum() > 1.1 * marks.height
            if self._counts or is_total or self._has_chosen_period:
                nothing = 0.0 if self._counts or is_total else None
                marks = line_marks.with_empty_periods(marks, x.period, nothing)
        drawn = line_marks.thinned(marks, stacked)
        if drawn.height < marks.height:
            self.notes.append(
                f"Of {marks.height:,} points, the highest and lowest of each stretch are drawn."
            )
            if x.scale == "moment" and not self._has_chosen_period:
                fix = Fix("Group by month", {"period": "month"})
                self.context.info('For totals by day, week or month, set "Group dates by".', fix)
        return drawn

    def artifact(
        self, kind: Kind, series: list[Series], settings: Any, plain_title: str, **more: Any
    ) -> Artifact:
        if not self.rows.height:
            self.context.warn("The input has no rows, so the chart is empty.")
            self.notes = ["The table has no rows."]
        elif not any(v is not None for each in series for v in each.values or each.y):
            self.context.warn("No row has a value to draw, so the chart is empty.")
        title = settings.title
        filled = Template(self.context, title, "title").fill() if title else plain_title
        for side, axis in self.axes.items():
            if axis.scale != "category" and not (axis.percent or axis.format):
                code = (
                    self.format_of(axis.column, axis.period) if axis.column else self.measure_format
                )
                self.axes[side] = axis.model_copy(update={"format": code})
        more |= {"value_format": self.measure_format, "palette": palette(settings)}
        facts = {"title": filled, "note": " ".join(self.notes), **self.axes, **more}
        chart = Chart(kind=kind, series=series, **facts).artifact()
        warn_of_boxes(self.context, chart)
        return chart

    def titled(self, side: str, title: str, **changes: Any) -> None:
        axis = self.axes.get(side, Axis())
        self.axes[side] = axis.model_copy(update={"title": title or axis.title, **changes})

    def summary_chart(self, kind: Kind, settings: Any, **more: Any) -> Artifact:
        """Finish a bar, line or area chart, whose x axis is chosen."""
        stacked = more.get("stacked", False)
        self.split(settings.series, settings.facet, stacked)
        marks, measured = self.summed_up()
        series = series_of(marks if kind == "bar" else self._as_lines(marks, stacked))
        self.titled("x", settings.x_title)
        self.titled("y", settings.y_title or measured, percent=settings.percent)
        plain_title = default_title(settings.values, self.axes["x"].column)
        return self.artifact(kind, series, settings, plain_title, **more)


def _too_many(side: str, name: str, count: int, dtype: pl.DataType) -> NodeError:
    problem = (
        f'"{name}" has {count:,} values, and there is room for {_MOST_ON_A_SCALE[side]:,}. '
        "Leaving some out would mislead."
    )
    if side == "panels":
        return NodeError(problem, "Filter the rows, or group the values first.", setting="facet")
    if positions.is_moment(dtype):
        remedy = 'Set "Group dates by" to a longer period, or use a Line Chart.'
        fix = Fix("Group by month", {"period": "month"})
        return NodeError(problem, remedy, setting="period", fix=fix)
    remedy = 'Use a Line Chart or a Histogram, or set "Order" to largest first.'
    fix = Fix("Draw the largest", {"order": "largest_first"})
    return NodeError(problem, remedy, setting="order", fix=fix)


def series_of(
    marks: pl.DataFrame, more: Callable[[pl.DataFrame], dict[str, Any]] = lambda _: {}
) -> list[Series]:
    return [
        Series(
            panel=group["panels"][0],
            colour=group["colours"][0],
            **{
                name: group[name].to_list()
                for name in ("x", "y", "rows", "values")
                if name in group
            },
            **more(group),
        )
        for group in marks.partition_by("panels", "colours")
    ]
