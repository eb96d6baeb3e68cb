"""Mastery learning: rules for when to stop practising, tried on students of several kinds."""
