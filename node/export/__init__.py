"""Readers that hand the crawl over."""
