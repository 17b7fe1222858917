"""The loop. Only its thread steps the machine, and it sleeps until the next event or deadline."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from ..agy import settings
from ..jobs.secrets import secrets_of_run
from ..machine.effects import Effect
from ..machine.events import Activity, Cancelled, Event, Failed, Passed, Published, Tick
from ..machine.places import SETUP, Stage, State
from ..machine.rules import ARRIVALS, INSPECTING, PUBLISHING
from ..machine.status import Status
from ..machine.step import begin, step
from ..machine.warnings import Warn
from ..masking import mask_within
from ..masking.known import known
from ..problem import Problem
from ..process.interrupts import Doorbell
from ..receipt.history import History
from ..receipt.writer import ReceiptWriter
from ..request.values import Request
from ..store.folders import RunFolder
from ..store.runs import new_run
from .header import header_for
from .inbox import Inbox, failure_of
from .masked_request import without_secrets
from .merger import Merger
from .observer import Observer
from .performer import Performer

# A deadline that is found this late passed while we were not running: the laptop slept, or we were stopped. What agy
# or the check did meanwhile is then given a moment to arrive, before the deadline is acted on.
OVERSLEPT, CATCH_UP = 500, 2000  # milliseconds
# The work of these places is done by our own threads, which stood still too. So it gets its whole limit again.
_OUR_OWN_WORK = (*SETUP, Stage.ATTRIBUTE, *INSPECTING, *PUBLISHING)
# Neither may begin once a fault is known that the machine has yet to hear of.
_NOT_AFTER_A_FAULT = (Effect.LAUNCH, Effect.PUBLISH)


class Ended(NamedTuple):
    folder: RunFolder
    published: Published
    receipt_sha256: str


class Supervisor:
    """One run. Entering makes its folder and receipt, and leaving lets go of all that it holds."""

    def __init__(self, request: Request, observer: Observer) -> None:
        self._request, self._observer, self._inbox, self._merger = request, observer, Inbox(), Merger()
        self._faults: list[Failed] = []
        self._known_faults: set[Failed] = set()
        self._published: Published | None = None
        self._catching_up: tuple[int, int] = (-1, 0)  # the deadline that was missed, and until when it waits

    def __enter__(self) -> Self:
        """Raises a `Problem` if there is nowhere to write a receipt. Any later fault is in the verdict."""
        self._observer.may_cancel(self.cancel)
        with ExitStack() as held:
            self._folder, trouble = held.enter_context(new_run())
            with suppress(OSError):  # A file system without FIFOs costs only the `cancel` command, which will say so.
                held.callback(Doorbell(self._folder.bell, self.cancel).close)
            try:
                self._open(held, trouble)
            except OSError as error:
                reason = f"No receipt can be written in {self._folder.home}: {error.strerror}."
                raise Problem(Status.ERROR, reason, "Ask the user to free space there, or set AGY_FSM_HOME.") from error
            self._observer.began(self._folder)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def cancel(self, by: str) -> None:
        """Asks the run to stop. Any thread may call it."""
        self._inbox.post(Cancelled(by))

    def run_to_the_end(self) -> Ended:
        self._perform(begin(self._request.terms).effects)
        while self._history.run.state is not State.DONE:
            parcel = self._inbox.take((self._next_wake() - self._now()) / 1000)
            with self._faults_noted():
                for event in parcel() if parcel else ():
                    self._keep_time()
                    self._accept(event)
            self._fire_faults()
            self._keep_time()
        published = self._published or self._performer.without_handoff()
        if self._writer.broken:
            warnings = (*published.report.warnings, Warn.RECEIPT_INCOMPLETE.code)
            published = replace(published, report=replace(published.report, warnings=warnings))
        return Ended(self._folder, replace(published, at=self._history.last_event_at), self._writer.sha256)

    def _open(self, held: ExitStack, trouble: str) -> None:
        held.enter_context(secrets_of_run(self._request.terms.posture, self._request.continues))
        request, folder, saved = without_secrets(self._request), self._folder, settings.load()
        if trouble:
            note = f"{trouble}, so this run is kept in {folder.home}, which a reboot may clear."
            request = replace(request, warnings=(*request.warnings, Warn.TEMP_STORE.saying(note)))
        self._began = time.monotonic()
        self._history = History(folder.run_id, begin(request.terms).run)
        self._writer = ReceiptWriter(folder, header_for(request, folder.run_id, saved))
        held.callback(self._writer.close)
        self._performer = Performer(request, folder, saved, self._history, self._inbox)
        held.callback(self._performer.close)

    def _next_wake(self) -> int:
        return min(moment for moment in (self._deadline(), self._merger.due) if moment is not None)

    def _deadline(self) -> int | None:
        """When the machine is next to be ticked."""
        deadline = self._history.run.next_deadline
        if deadline is None:
            return None
        if deadline != self._catching_up[0] and self._now() - deadline > OVERSLEPT:
            self._catching_up = deadline, self._now() + self._time_to_catch_up()
        return self._catching_up[1] if deadline == self._catching_up[0] else deadline

    def _time_to_catch_up(self) -> int:
        place = self._history.run.place
        limit = ARRIVALS[place].limit
        return limit if place in _OUR_OWN_WORK and isinstance(limit, int) else CATCH_UP

    def _keep_time(self) -> None:
        """Fires what is due. It comes before every event, or a chatty agy would starve the hard limit."""
        if self._has_come(self._merger.due) or self._has_come(self._deadline()):
            self._release_text()
            while self._has_come(self._deadline()):
                self._fire(Tick(self._history.response_chars))

    def _accept(self, event: Event) -> None:
        run = self._history.run
        if isinstance(event, Activity) and event.tool is None and run.state not in (State.LAUNCHING, State.IDLE_WARNED):
            self._merger.hold(event)
            if event.usage and run.terms.limits.max_tokens:  # A budget is not kept waiting.
                self._release_text()
        else:
            self._release_text()
            self._fire(event)

    def _release_text(self) -> None:
        if merged := self._merger.release(self._now()):
            self._fire(merged)

    def _fire(self, event: Event) -> None:
        """Steps the machine, appends the transition, and starts the effects: in that order, always."""
        if not isinstance(
            event, Activity | Tick
        ):  # The names of files, above all. agy's stream is masked as it is read.
            event = mask_within(event)
        event, before = replace(event, at=self._now()), self._history.run
        taken = step(before, event)
        if taken.rule is None:
            return
        try:
            self._writer.append(before.place, taken.run.place, taken.rule.name, event)
        except OSError as error:
            reason = f"The receipt could not be written ({error.strerror}), so the run was stopped."
            self._note_fault(Failed(Status.ERROR, reason, f"Ask the user to free space in {self._folder.home}."))
        if isinstance(event, Passed) and event.directory:  # agy may make an env file in its copy too.
            known().look_again(Path(event.directory))
        if isinstance(event, Published):
            self._published = event
        with self._faults_noted():
            self._history.add(event, taken.run)
            self._writer.checkpoint(self._history)
            for _, warning in event.warnings if isinstance(event, Passed) else ():
                self._observer.warned(warning)
            self._observer.saw(event, taken, self._history)
        self._perform(taken.effects)

    def _perform(self, effects: tuple[Effect, ...]) -> None:
        for effect in effects:
            if not (self._faults and effect in _NOT_AFTER_A_FAULT):
                with self._faults_noted():
                    self._performer.perform(effect)
        self._fire_faults()

    @contextmanager
    def _faults_noted(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._note_fault(failure_of(error))

    def _note_fault(self, fault: Failed) -> None:
        """Notes each fault once, since one in showing or recording an event recurs for the event that reports it."""
        if fault not in self._known_faults:
            self._known_faults.add(fault)
            self._faults.append(fault)

    def _fire_faults(self) -> None:
        while self._faults:
            self._fire(self._faults.pop(0))

    def _now(self) -> int:
        return int((time.monotonic() - self._began) * 1000)

    def _has_come(self, moment: int | None) -> bool:
        return moment is not None and moment <= self._now()
