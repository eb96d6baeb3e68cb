"""Answers about one user, item or memory."""
