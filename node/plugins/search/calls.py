"""How search's messages travel: each inside a `Call` or a `CallResult`."""

from ringcrawl.node.plugins.search.indexing import IndexingReply, IndexingRequest
from ringcrawl.node.plugins.search.messages import SearchReply, SearchRequest
from ringcrawl.protocol import messages as m

Request = SearchRequest | IndexingRequest
Reply = SearchReply | IndexingReply


def call(request: Request) -> m.Call:
    return m.Call("search", m.encode(request))


def read_request(data: bytes) -> Request:
    """Raises MalformedError."""
    request: Request = m.decode_as(data, Request)
    return request


def wrap(reply: Reply | m.Refusal) -> m.Reply:
    return reply if isinstance(reply, m.Refusal) else m.CallResult(m.encode(reply))


def unwrap(message: m.AnyMessage) -> Reply | m.AnyMessage:
    """What a `CallResult` holds, or any other message as it is. Raises MalformedError."""
    reply: Reply | m.AnyMessage = m.decode_as(message.data, Reply) if isinstance(message, m.CallResult) else message
    return reply
