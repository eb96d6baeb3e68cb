"""Items, which all users share."""
