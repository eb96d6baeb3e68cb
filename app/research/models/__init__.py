"""Student models from the literature. Each is fitted to a log and predicts its reviews."""
