"""Starts real servers on free loopback ports and talks to them as a client would."""

from harness.cluster import Cluster
from harness.node import Node
from harness.playground import Playground
from harness.program import program, run
from harness.resp import OK, Client, Error, Status
from harness.tls import Certificates
from harness.tools import Tools
from harness.valkey import Valkey
from harness.waiting import wait_until

__all__ = [
    "OK",
    "Certificates",
    "Client",
    "Cluster",
    "Error",
    "Node",
    "Playground",
    "Status",
    "Tools",
    "Valkey",
    "program",
    "run",
    "wait_until",
]
