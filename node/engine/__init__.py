"""A node without I/O, as the simulator runs it."""
