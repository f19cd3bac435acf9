"""Works out the tables in a PDF document from its letters and lines.

`file` reads each `page`, `parts` finds what it has of `ruled` and `unruled` tables, and `joining`
adds each part to a `table`. Where a page can be read in two ways, `doubts` gives a warning.
"""
