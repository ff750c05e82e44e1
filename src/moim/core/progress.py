"""Tells whoever listens what a long job is doing. Nobody listens unless the command or the user does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

type Kind = Literal["stage", "notice", "decision"]
type Listener = Callable[[Kind, str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send this thread's stages and notices to `listener`; None silences them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def stage(title: str) -> None:
    """A stage starts, which ends the one before it."""
    if listener := _listener.get():
        listener("stage", title)


def notice(message: str) -> None:
    """Something worth a line of its own, such as a download."""
    if listener := _listener.get():
        listener("notice", message)


def decision(message: str) -> None:
    """What was made of the input, as soon as it is known, so that a wrong guess can be stopped early."""
    if listener := _listener.get():
        listener("decision", message)
