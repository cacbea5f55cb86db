"""The web page, its API and its metrics: a client of the ring, like any command."""
