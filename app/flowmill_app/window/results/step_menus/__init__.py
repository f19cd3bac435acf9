"""The entries of a column's and a cell's menu that add a step to the flowchart."""
