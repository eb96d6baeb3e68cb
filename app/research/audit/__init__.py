"""Can this model, and this data, be trusted? One module for each check."""
