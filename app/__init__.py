"""Recall: a memory model and review scheduler that learning apps build on."""
