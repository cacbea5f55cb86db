"""The engine, wired to sockets, workers and the clock."""
