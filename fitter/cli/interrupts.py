"""Ctrl-C ends a command quietly, wherever it lands."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

_pressed = False


def watch() -> None:
    """Start noting Ctrl-C, unless whoever started the program has it ignored."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
        sys.unraisablehook = _repeat_if_swallowed


@contextmanager
def as_abort() -> Iterator[None]:
    """Abort on any error after Ctrl-C, since C extensions report it as an error of their own."""
    try:
        yield
    except Exception:
        if _pressed:
            raise click.Abort from None
        raise


def _interrupt(*_: object) -> None:
    global _pressed
    _pressed = True
    raise KeyboardInterrupt


def _repeat_if_swallowed(unraisable: "sys.UnraisableHookArgs") -> None:
    """Interrupt again if Ctrl-C landed in a finaliser or a callback, which cannot raise."""
    if isinstance(unraisable.exc_value, KeyboardInterrupt):
        timer = threading.Timer(0.02, _thread.interrupt_main)
        timer.daemon = True
        timer.start()
    else:
        sys.__unraisablehook__(unraisable)
