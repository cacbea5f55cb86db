"""Putting queries to search forms."""
