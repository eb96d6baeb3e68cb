"""What a learner is enrolled in: its order, its skills and their questions, and what is locked."""
