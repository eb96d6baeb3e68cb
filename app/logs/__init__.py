"""Log files: reading them into checked tables, and writing them."""
