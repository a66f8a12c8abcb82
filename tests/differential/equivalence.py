"""When two replies count as the same. Every exception to plain equality is in this file."""

import math

from harness.resp import Error, Reply, Typed

# Tests put absolute deadlines at or after this time (in 2286) and relative ones long before it,
# so a deadline's size tells whether a server's clock went into it.
FAR_SECONDS = 10**10
FAR_MS = FAR_SECONDS * 1000

UNIT_MS = {b"TTL": 1000, b"PTTL": 1, b"EXPIRETIME": 1000, b"PEXPIRETIME": 1}


def equivalent(command: list[bytes], ours: Reply, theirs: Reply, tolerance_ms: float) -> bool:
    """`tolerance_ms` bounds how far apart in time the servers ran the same commands."""
    if ours == theirs:
        return True
    if type(ours) is not type(theirs) or isinstance(theirs, Error):
        return False
    match [word.upper() for word in command]:
        case [b"EXPIRETIME" | b"PEXPIRETIME" as name, _] if isinstance(theirs, int):
            is_absolute = theirs * UNIT_MS[name] >= FAR_MS
            return not is_absolute and _close(ours, theirs, tolerance_ms / UNIT_MS[name])
        case [b"TTL" | b"PTTL" as name, _] if isinstance(theirs, int):
            return _close(ours, theirs, tolerance_ms / UNIT_MS[name])
        case [b"TIME"]:
            return _close(_time_ms(ours), _time_ms(theirs), tolerance_ms)
        case [b"KEYS", _] if isinstance(theirs, list):
            return sorted(ours) == sorted(theirs)
        case [b"HELLO", *_]:
            return _hello_outline(ours) == _hello_outline(theirs)
        case [b"RANDOMKEY"] | [b"INFO", *_] | [b"CLIENT", b"ID" | b"INFO" | b"LIST"]:
            return _wire_type(ours) == _wire_type(theirs)
    return False


def _close(ours: int, theirs: int, tolerance: float) -> bool:
    # Negative replies are codes (no key, no deadline), not times.
    return min(ours, theirs) >= 0 and abs(ours - theirs) <= math.ceil(tolerance)


def _time_ms(reply: Reply) -> int:
    seconds, microseconds = reply
    return int(seconds.decode()) * 1000 + int(microseconds.decode()) // 1000


def _wire_type(reply: Reply) -> object:
    return reply.marker if isinstance(reply, Typed) else type(reply)


def _hello_outline(reply: Reply) -> object:
    """The protocol version, and the names and types of the other fields."""
    is_map = isinstance(reply, Typed)
    fields = dict(reply.value if is_map else zip(reply[::2], reply[1::2], strict=True))
    types = {name: _wire_type(value) for name, value in fields.items()}
    return _wire_type(reply), fields.get(b"proto"), types
