"""Nodes that train, apply and evaluate models, and that analyse text."""
