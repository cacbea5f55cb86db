"""Speed and size, measured beside other crawlers. Run `python -m benchmarks --help`."""
