from flowmill_nodes._common.charts.lines import LineChartNode


class LineChart(LineChartNode):
    """Show how values change over time, or along any other column.

    Rows with the same date or value are combined into one point. For totals by week or month, set
    "Group dates by". A long line is thinned, but keeps its ends and every peak and dip. A missing
    value leaves a gap.
    """

    title = "Line Chart"
    icon = "chart-line"
    keywords = ("Line Plot", "chart", "graph", "time series", "trend", "Interactive Chart")
    kind = "line"
