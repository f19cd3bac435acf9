"""Looking back: past iterations, comparing them, and archives."""
