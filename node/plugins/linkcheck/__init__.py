"""Link checking: from a finished crawl to the links that do not work."""
