"""Work of the crawler's own that travels as a page, and so survives what pages survive.

Its key is a URL with a fragment, which no real page's key has.
"""

BAIT = "#bait"  # a made-up URL, which is fetched to see how a site answers nonsense


def is_errand(key: str) -> bool:
    return "#" in key


def is_template(key: str) -> bool:
    """The rest of a URL template. In its turn it gets a result without a request, and expands to more seeds."""
    return "#" in key and not key.endswith(BAIT)
