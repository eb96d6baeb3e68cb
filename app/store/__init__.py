"""Tables and queries. What differs between PostgreSQL and SQLite is in `database.py`."""
