"""Nodes that put tables and charts together for a reader."""
