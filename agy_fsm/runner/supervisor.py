"""The loop. Only this thread steps the machine, and it sleeps until the next event or deadline."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Protocol

from ..machine.effects import Command, Effect, Spawn
from ..machine.events import Activity, Cancelled, Event, Failed, Published, Tick
from ..machine.states import State
from ..machine.status import Status
from ..machine.step import Step, begin, step
from ..process import interrupts
from ..records.journal import Journal
from ..records.result import Result
from ..records.store import RunFolder, StoreError, create_run
from ..records.story import Story
from ..request.values import Request
from .inbox import Inbox, failure_of
from .merger import Merger
from .performer import Performer


class Observer(Protocol):
    """Whoever shows the run to its host. It must never block."""

    def began(self, folder: RunFolder, request: Request) -> None: ...

    def saw(self, event: Event, taken: Step, story: Story) -> None: ...


def supervise(request: Request, observer: Observer) -> Result:
    """Raises `StoreError` if there is nowhere to write a receipt. Any later fault is in the result."""
    inbox = Inbox()

    def cancel(by: str) -> None:
        inbox.post(Cancelled(by))

    interrupts.on_signal(cancel)
    folder, problem = create_run()
    if problem:
        note = ("temp_store", f"{problem}, so this run is kept in {folder.home}, which a reboot may clear.")
        request = replace(request, warnings=(*request.warnings, note))
    with suppress(OSError):  # A file system without FIFOs costs only the `cancel` command, which will say so.
        interrupts.Doorbell(folder.bell, cancel)
    try:
        supervisor = _Supervisor(request, folder, inbox, observer)
    except OSError as error:
        raise StoreError(f"No receipt can be written in {folder.home}: {error.strerror}.") from error
    observer.began(folder, request)
    return supervisor.run_to_the_end()


class _Supervisor:
    def __init__(self, request: Request, folder: RunFolder, inbox: Inbox, observer: Observer) -> None:
        self._folder, self._inbox, self._observer = folder, inbox, observer
        self._began = time.monotonic()
        self._run, _, self._first_effects = begin(request.terms)
        self._story, self._merger = Story(folder.run_id), Merger()
        self._journal = Journal(folder, request.terms)
        self._performer = Performer(request, folder, self._story, inbox)
        self._faults: list[Failed] = []
        self._fired_faults: set[Failed] = set()
        self._last: Event = Tick()

    def run_to_the_end(self) -> Result:
        self._perform(self._first_effects)
        while (deadline := self._run.next_deadline) is not None:
            wake = deadline if self._merger.due is None else min(deadline, self._merger.due)
            parcel = self._inbox.take((wake - self._now()) / 1000)
            with self._faults_noted():
                for event in parcel():
                    self._keep_time()
                    self._accept(event)
            self._fire_faults()
            self._keep_time()
        return self._result()

    def _keep_time(self) -> None:
        """Before every event, or a chatty agy would starve the hard limit."""
        if self._has_come(self._merger.due) or self._has_come(self._run.next_deadline):
            self._release_text()
        while self._has_come(self._run.next_deadline):
            self._fire(Tick(self._story.response_chars))

    def _accept(self, event: Event) -> None:
        wakes_the_run = self._run.state in (State.LAUNCHING, State.IDLE_WARNED)
        if isinstance(event, Activity) and event.tool is None and not wakes_the_run:
            self._merger.hold(event)
        else:
            self._release_text()
            self._fire(event)

    def _release_text(self) -> None:
        if merged := self._merger.release(self._now()):
            self._fire(merged)

    def _fire(self, event: Event) -> None:
        """Step, append, effects: in that order, always."""
        event, source = replace(event, at=self._now()), self._run.state
        taken = step(self._run, event)
        if taken.rule is None:
            return
        self._run, self._last, effects = taken.run, event, taken.effects
        try:
            self._journal.append(source, taken.run.state, taken.rule.name, event)
        except OSError as error:
            reason = f"The receipt could not be written ({error.strerror}), so the run was stopped."
            self._faults.append(Failed(Status.ERROR, reason, f"Ask the user to free space in {self._folder.home}."))
            effects = tuple(effect for effect in effects if not isinstance(effect, Spawn))
        with self._faults_noted():
            self._story.add(event)
            self._observer.saw(event, taken, self._story)
        self._perform(effects)

    def _perform(self, effects: tuple[Effect, ...]) -> None:
        for effect in effects:
            if effect is Command.PUBLISH:
                self._publish()
            else:
                with self._faults_noted():
                    if event := self._performer.perform(effect, self._run, self._now()):
                        self._inbox.post(event)
        self._fire_faults()

    def _publish(self) -> None:
        """With no event in between, so that the verdict in the handoff is the one in the receipt."""
        self._fire_faults()
        published = None
        with self._faults_noted():
            published = self._performer.perform(Command.PUBLISH, self._run, self._now())
        self._fire_faults()
        self._fire(published or self._performer.without_handoff(self._run))

    @contextmanager
    def _faults_noted(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._faults.append(failure_of(error))

    def _fire_faults(self) -> None:
        """Each kind once, since a fault in showing or recording an event recurs for the event that reports it."""
        while self._faults:
            if (fault := self._faults.pop(0)) not in self._fired_faults:
                self._fired_faults.add(fault)
                self._fire(fault)

    def _result(self) -> Result:
        last = self._last if isinstance(self._last, Published) else self._performer.without_handoff(self._run)
        warnings = last.report.warnings + ("receipt_incomplete",) * self._journal.broken
        report, folder = replace(last.report, warnings=warnings), self._folder
        return Result(folder, folder.run_id, last.status, report, self._last.at, self._journal.sha256)

    def _now(self) -> int:
        return int((time.monotonic() - self._began) * 1000)

    def _has_come(self, moment: int | None) -> bool:
        return moment is not None and moment <= self._now()
