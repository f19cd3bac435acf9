"""The flowchart's canvas. NodeGraphQt is used here and nowhere else."""

from flowmill_app.window.canvas.canvas import Canvas

__all__ = ["Canvas"]
