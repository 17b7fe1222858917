"""The one queue through which every thread reaches the machine."""

import queue
import threading
import time
from collections.abc import Callable, Iterable
from contextvars import copy_context

from ..machine.events import Event, Failed
from ..machine.status import Status
from ..masking import mask
from ..problem import Problem

# Opened on the supervisor's thread, so that parsing needs no locks.
Parcel = Callable[[], Iterable[Event]]


class Inbox:
    def __init__(self) -> None:
        self._parcels: queue.SimpleQueue[Parcel] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._overtaken: set[threading.Thread] = set()

    def put(self, parcel: Parcel) -> None:
        self._parcels.put(parcel)

    def post(self, *events: Event) -> None:
        self.put(lambda: events)

    def take(self, patience: float) -> Parcel | None:
        """The next parcel, or None if none comes within that many seconds."""
        try:
            return self._parcels.get(timeout=min(max(0, patience), threading.TIMEOUT_MAX))
        except queue.Empty:
            return None

    def in_background(self, work: Callable[[], Event | None], *after_fault: Event) -> threading.Thread:
        """Does the work on a thread. Posts the event that it returns; or its failure, and then `after_fault`."""

        def run() -> None:
            try:
                events = [event] if (event := work()) else []
            except Exception as error:
                events = [failure_of(error), *after_fault]
            self.put(lambda: () if thread in self._overtaken else events)

        thread = threading.Thread(target=copy_context().run, args=[run], daemon=True)
        thread.start()
        self._threads.append(thread)
        return thread

    def drop_work_under_way(self) -> None:
        """Whatever the work that has been started so far returns or raises is no longer delivered."""
        self._overtaken = set(self._threads)

    def join(self, patience: float) -> None:
        """Waits for the threads. Only work that a cancel or a timer overtook can still be going on."""
        deadline = time.monotonic() + patience
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))


def failure_of(error: Exception) -> Failed:
    if isinstance(error, Problem):
        return Problem(error.status, mask(error.reason), error.next, error.call).as_event()
    reason = f"agy-fsm met a fault of its own: {type(error).__name__}: {mask(str(error))[:300]}"
    return Failed(Status.ERROR, reason, "Tell the user the reason; it is not a fault of agy or of the task.")
