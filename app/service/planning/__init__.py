"""Answers about all of a user's memories: the queue, forecasts and readiness."""
