"""The built-in nodes: a package per palette section, a module per node."""
