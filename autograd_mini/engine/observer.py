"""The engine's one hook. While the compiler records a function, it hears what leaves the graph."""

from contextvars import ContextVar
from typing import Any

observer: ContextVar[Any] = ContextVar("observer", default=None)


def tell(what: str) -> None:
    """Report that `what` takes a number out of the graph."""
    if (tracer := observer.get()) is not None:
        tracer.escape(what)
