"""The memory model. Arrays in, arrays out: no web, database or clock."""
