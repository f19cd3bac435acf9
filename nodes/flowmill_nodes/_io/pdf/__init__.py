"""Works out the tables in a PDF document from its letters and lines.

`file` reads each `page`, `parts` finds what it has of `ruled` and `unruled` tables, and `joining`
adds each part to a `table`. `margins` finds the text that adjoins it, and `doubts` says why it may
have been misread.
"""
