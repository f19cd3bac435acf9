"""The flowchart as a value, its file, and the edits that give a new one."""
