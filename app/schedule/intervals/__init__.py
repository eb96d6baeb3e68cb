"""When each memory falls due."""
