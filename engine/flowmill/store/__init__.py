"""Kept results: shared columns on disk, and the records that name them."""
