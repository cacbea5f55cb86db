"""Search: an index beside each store, and queries over all of them."""
