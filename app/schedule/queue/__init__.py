"""What to study now, within the time that a learner has."""
