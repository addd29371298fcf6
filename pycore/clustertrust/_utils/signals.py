"""Ctrl-C, `kill` and a closed terminal, for a command that must not leave half-written files."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none
STOP_SIGNALS = tuple(filter(None, [signal.SIGINT, signal.SIGTERM, HANG_UP]))


class Stopped(KeyboardInterrupt):
    """Holds the number of the signal that stopped the work."""


def raise_stopped(number: int) -> None:
    """Unwind the stack, so that each `finally` removes its unfinished files."""
    if HANG_UP:
        # The terminal and the shell each send one, and the second would cut that short.
        signal.signal(HANG_UP, signal.SIG_IGN)
    raise Stopped(number)


@contextmanager
def on_stop_signals(action: Callable[[int], None]) -> Iterator[None]:
    """Call `action` with the signal's number. One that is ignored, as under nohup, stays so."""
    earlier = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    try:
        for number, handler in earlier.items():
            if handler != signal.SIG_IGN:
                signal.signal(number, lambda number, _: action(number))
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
