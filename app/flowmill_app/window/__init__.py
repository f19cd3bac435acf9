"""The desktop window: a view of a session, in panels that share one Workspace."""
