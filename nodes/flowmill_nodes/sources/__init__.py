"""Nodes that bring data in."""
