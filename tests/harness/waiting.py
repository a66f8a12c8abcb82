"""Waiting on conditions, so that no test depends on how fast the machine is."""

import time
from collections.abc import Callable

# Only a failing test waits this long.
PATIENCE_SECONDS = 60.0


def wait_until[T](
    condition: Callable[[], T],
    what: str | Callable[[], str],
    timeout: float = PATIENCE_SECONDS,
    interval: float = 0.02,
) -> T:
    """Returns the first true result of `condition`. `what` names it in the failure."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            description = what() if callable(what) else what
            raise AssertionError(f"waited {timeout:g} s in vain until {description}")
        time.sleep(interval)
    return result
