"""One peer of the ring, and the commands that drive it."""

__version__ = "0.1.0"
