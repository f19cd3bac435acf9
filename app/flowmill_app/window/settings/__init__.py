"""The dialogs for the user's preferences and the project's settings."""
