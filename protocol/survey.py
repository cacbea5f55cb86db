"""Figures on a node's hosts, for the web page."""

from protocol.base import Message


class Survey(Message, frozen=True):
    pass


class Surveyed(Message, frozen=True):
    pass
