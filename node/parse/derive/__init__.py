"""What can be derived from one stored page. Pure functions, with no I/O."""
