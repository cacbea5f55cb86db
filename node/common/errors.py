"""The error that reaches users as a message, without a traceback."""


class RingcrawlError(Exception):
    """Something that the user can mend. The message names the file, key or value."""
