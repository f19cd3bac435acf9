"""The user's connections, and the questions before a project acts on the world."""
