"""The one queue through which every thread reaches the machine."""

import queue
import threading
from collections.abc import Callable, Iterable

from ..agy.diagnostics import redact
from ..agy.refusal import Refusal
from ..machine.events import Event, Failed
from ..machine.status import Status

# Called on the main thread, so that parsing needs no locks.
Parcel = Callable[[], Iterable[Event]]


class Inbox:
    def __init__(self) -> None:
        self._parcels: queue.SimpleQueue[Parcel] = queue.SimpleQueue()

    def put(self, parcel: Parcel) -> None:
        self._parcels.put(parcel)

    def post(self, event: Event) -> None:
        self.put(lambda: (event,))

    def take(self, patience: float) -> Parcel:
        try:
            return self._parcels.get(timeout=min(max(0, patience), threading.TIMEOUT_MAX))
        except queue.Empty:
            return tuple

    def in_background(self, work: Callable[[], Event | None], *after_fault: Event) -> threading.Thread:
        """Posts the event that the work returns, or its failure."""

        def run() -> None:
            try:
                events: tuple[Event | None, ...] = (work(),)
            except Exception as error:
                events = (failure_of(error), *after_fault)
            self.put(lambda: filter(None, events))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread


def failure_of(error: Exception) -> Failed:
    if isinstance(error, Refusal):
        return error.failure
    reason = f"agy-fsm met a fault of its own: {type(error).__name__}: {redact(str(error))[:300]}"
    return Failed(Status.ERROR, reason, "Tell the user the reason; it is not a fault of agy or of the task.")
