"""Looking at results: pages, profiles and copies, with the flowchart left as it is."""
