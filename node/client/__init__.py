"""Finding and reading a crawl, and the local ring."""
