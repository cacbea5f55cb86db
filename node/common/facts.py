"""The names of facts that one plug-in writes and another reads."""

WEIGHT = "weight"  # `weight URL`, at the URL's host id: how much it matters that this page is kept fresh
