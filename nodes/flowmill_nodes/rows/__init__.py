"""Nodes that choose, order or make rows."""
