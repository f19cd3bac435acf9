"""From a flowchart to results: planning, states and running."""
