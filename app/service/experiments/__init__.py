"""Experiments on the service's own learners: their members, probes and reports."""
