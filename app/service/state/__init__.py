"""A learner's state, which is derived from their events. Every answer starts here."""
