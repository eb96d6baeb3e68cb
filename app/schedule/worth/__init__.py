"""One scale for all study: the days of recall that a minute buys, solved from the model."""
