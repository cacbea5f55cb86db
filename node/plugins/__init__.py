"""The features. Each folder stands alone, and attaches through `node/hooks.py`."""
