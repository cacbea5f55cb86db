"""The application layer: bytes in; links, text and metadata out."""
