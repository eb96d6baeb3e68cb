"""Work that a cohort is set, and how far each member has come with it."""
