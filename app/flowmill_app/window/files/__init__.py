"""Projects on disk: opening, saving, closing, and recovery after a crash."""
