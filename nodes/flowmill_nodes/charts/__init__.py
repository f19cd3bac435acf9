"""Nodes that draw a table as a chart, and save charts."""
