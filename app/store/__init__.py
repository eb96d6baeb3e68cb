"""Tables and queries. Only `database` and `bulk` know PostgreSQL from SQLite."""
