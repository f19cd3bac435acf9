"""Finds the tables in web pages, and chooses among the tables of any document."""
