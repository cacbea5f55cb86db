"""Revisiting pages, and telling what has changed."""
