"""Fits, model versions, and moving users from one to the next."""
