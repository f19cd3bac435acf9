"""Nodes that combine, summarise or reshape tables."""
