"""What Recall does: record events, answer questions, and keep the model fitted."""
