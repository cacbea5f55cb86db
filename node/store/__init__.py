"""A node's records, in SQLite."""
