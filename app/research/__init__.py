"""Other people's student models, and the simulator that tests policies against them."""
