"""Ports for servers that cannot choose one themselves."""

import socket


def reserve_port() -> socket.socket:
    """While it is open, a server can listen on its port, and no connection takes that."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder
