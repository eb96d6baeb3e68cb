"""The HTTP interface. Handlers translate; the service does the work."""
