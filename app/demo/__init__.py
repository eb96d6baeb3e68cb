"""A simulated school, for trying Recall out."""
