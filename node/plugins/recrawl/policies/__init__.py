"""Which page to revisit next."""
