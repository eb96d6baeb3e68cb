"""Learners' memories as a table, and how events change it."""
