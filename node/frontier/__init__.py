"""What to fetch next: scope, order and politeness."""
