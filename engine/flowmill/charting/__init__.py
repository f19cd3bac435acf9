"""Charts and reports as small descriptions, and the drawing of them. No display is needed."""
