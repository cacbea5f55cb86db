"""What peers say: records and their merge, messages, and the transport."""
