"""The socket that a server answers on."""

import socket

from trodden.errors import TroddenError


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:  # the last is for a name that no host can have
        cause = getattr(error, "strerror", None) or error
        raise TroddenError(
            f"Cannot listen on {host}, port {port}: {cause}. With --port 0, any free port is taken."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
