"""What is worked out from the log, and may be thrown away at any time."""
