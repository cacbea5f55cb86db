"""The other crawlers. Each is run as `python -m MODULE SEEDS OUTPUT PER_HOST`."""
