"""Traps that only a host's answers give away."""
