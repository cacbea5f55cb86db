"""Getting records to their holders."""
