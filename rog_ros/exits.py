"""How the executables end: on a signal, when their launcher has gone, or on a fault.

This module imports only the standard library, so an executable can use it before its slow imports.
"""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

FAULT = 70  # The exit code of a node that had started and could not go on. One that cannot start exits with 1.
CANNOT_START = "The node cannot start."  # The launch file stops, and does not respawn, when a node prints this.
WITH_PARENT = "ROG_EXIT_WITH_PARENT"  # A launcher sets this variable, so that killing it leaves no node behind.

_SIGNALS = signal.SIGINT, signal.SIGTERM
_PARENT = os.getppid()


def exit_at_once_on_signals() -> None:
    """For the time of the imports, where a KeyboardInterrupt would print a traceback or be swallowed."""
    _handle_signals(lambda *_: os._exit(0))
    if hasattr(signal, "pthread_sigmask"):  # The executable's shell script blocks SIGINT while Python starts.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)


def report_failed_imports() -> None:
    """Follow the traceback of an uncaught exception with CANNOT_START."""

    def report(*error: Any) -> None:
        sys.__excepthook__(*error)
        print(CANNOT_START, file=sys.stderr)

    sys.excepthook = report


def stop_requested() -> Callable[[], bool]:
    """A function that tells whether, since this call, a signal has come or the launcher has gone."""
    caught: list[int] = []
    _handle_signals(lambda number, _: caught.append(number))
    return lambda: bool(caught) or (WITH_PARENT in os.environ and os.getppid() != _PARENT)


def ignore_signals() -> None:
    """For the time of the exit: a launcher passes on the Ctrl-C that the terminal has already sent."""
    _handle_signals(signal.SIG_IGN)


def exit_now(code: int) -> NoReturn:
    """End the process without waiting for its other threads."""
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(code)


def exit_on_fault(last_step: Callable[[], object] = lambda: None) -> NoReturn:
    """Print the exception being handled, try `last_step`, and exit with FAULT even if both lack the memory."""
    try:
        traceback.print_exc()
        print("The node cannot recover from this, and exits.", file=sys.stderr)
        last_step()
    finally:
        exit_now(FAULT)


def _handle_signals(handler: Any) -> None:
    for number in _SIGNALS:
        signal.signal(number, handler)
