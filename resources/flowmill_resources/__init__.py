"""Icons, themes and example projects."""
