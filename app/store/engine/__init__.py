"""Connections, transactions and statements. Only this knows PostgreSQL from SQLite."""
