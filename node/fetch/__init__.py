"""The network layer: HTTP, robots.txt and the address guard."""
