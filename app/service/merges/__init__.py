"""Merging and renaming users and items."""
