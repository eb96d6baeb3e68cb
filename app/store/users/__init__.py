"""Users, and what they belong to."""
