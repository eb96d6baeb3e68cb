"""What an event is and what makes one valid, whether it comes as JSON or in a file."""
