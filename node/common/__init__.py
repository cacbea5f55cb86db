"""What every layer shares: errors, URLs, kinds, states and child processes."""
