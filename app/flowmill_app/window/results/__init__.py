"""Shows what nodes gave: tables in a grid, other outputs in viewers, and their logs."""

from flowmill_app.window.results.panel import ResultsPanel
from flowmill_app.window.results.viewer import TableViewer

__all__ = ["ResultsPanel", "TableViewer"]
