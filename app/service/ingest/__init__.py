"""The write path: from posted or imported events to stored state."""
