"""A peer-to-peer web crawler."""
