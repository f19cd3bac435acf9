"""Executing from the window: its actions, the questions before a run, and the task list."""
