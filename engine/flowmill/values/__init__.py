"""What values mean to an analyst: types, text, comparison and arithmetic."""
