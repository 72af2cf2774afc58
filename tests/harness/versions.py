"""Resource versions above 2^53, as GKE gives. etcd would take too long to count that far."""

import re

from .relay import Exchange, Response

_OFFSET = 1760342223637167018


def _shift(data: bytes, by: int) -> bytes:
    pattern = rb'(resourceVersion(?:":"|=))(\d+)'
    return re.sub(pattern, lambda found: b"%b%d" % (found[1], int(found[2]) + by), data)


def with_large_versions(exchange: Exchange) -> Response:
    """An interceptor for a Relay."""
    exchange.path = _shift(exchange.path.encode(), -_OFFSET).decode()
    exchange.body = _shift(exchange.body, -_OFFSET)
    reply = exchange.forward()
    if isinstance(reply.body, bytes):
        return Response(reply.status, _shift(reply.body, _OFFSET))
    return Response(reply.status, (_shift(line, _OFFSET) for line in reply.body))
