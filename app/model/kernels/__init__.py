"""The compiled loop over events, and the helpers that it needs."""
