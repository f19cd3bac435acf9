"""The lazy table that nodes describe their work on."""
