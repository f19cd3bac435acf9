"""Nodes that decide when and whether others run."""
