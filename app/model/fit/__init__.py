"""The parts of a fit. Nothing on the serving path imports them."""
