"""Live experiments: who is in which arm, which items are probed, and what the probes show."""
