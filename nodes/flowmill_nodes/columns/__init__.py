"""Nodes that choose, change or add columns."""
