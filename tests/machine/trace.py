"""A run in a test: the machine's own memory, beside an independent account of what has happened."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from agy_fsm.records.receipt import Composer, Header

from agy_fsm.machine.effects import Command, Spawn
from agy_fsm.machine.events import Activity, Answered, Cancelled, Event, Inspected, Passed, Reaped, Verified
from agy_fsm.machine.facts import Usage
from agy_fsm.machine.run import Run
from agy_fsm.machine.step import Step, begin, step, table_digest


class History(NamedTuple):
    """Kept from events and effects alone, so that the invariants do not take the machine's word."""

    checks_passed: int = 0
    launches: int = 0
    tree_alive: bool = False
    stopped_agy: bool = False
    cancelled: bool = False
    worked: bool = False
    warned: bool = False
    result: str | None = None
    responded: bool = False
    inspected: bool = False
    verified: bool = False
    handoffs: int = 0

    def after_event(self, event):
        match event:
            case Passed():
                return self._replace(checks_passed=self.checks_passed + 1)
            case Cancelled():
                return self._replace(cancelled=True)
            case Reaped():
                return self._replace(tree_alive=bool(event.survivors))
            case Activity():
                worked = bool(event.text or event.tool) or event.usage not in (None, Usage())
                return self._replace(worked=self.worked or worked, warned=False)
            case Answered():
                worked = bool(event.response.strip() or event.structured) or event.usage not in (None, Usage())
                if self.result is None and not self.stopped_agy:
                    self = self._replace(result=event.status, responded=bool(event.response.strip()))
                return self._replace(worked=self.worked or worked)
            case Inspected():
                valid = bool(event.findings.structured_output_path)
                return self._replace(inspected=True, responded=self.responded or valid)
            case Verified():
                return self._replace(verified=event.code == 0)
        return self

    def after_effect(self, effect):
        match effect:
            case Spawn():
                return self._replace(
                    launches=self.launches + 1, tree_alive=True, stopped_agy=False, warned=False, result=None
                )
            case Command.TERMINATE:
                return self._replace(stopped_agy=True)
            case Command.WARN_IDLE:
                return self._replace(warned=True)
            case Command.PUBLISH:
                return self._replace(handoffs=self.handoffs + 1)
        return self


@dataclass(frozen=True)
class Trace:
    run: Run
    history: History = History()  # noqa: RUF009
    # The transition that led here.
    before: "Trace | None" = None
    event: Event = Event()  # noqa: RUF009
    taken: Step | None = None

    @classmethod
    def start(cls, terms):
        return cls(begin(terms).run)

    @property
    def now(self):
        return self.event.at

    def then(self, event):
        """Itself, if the event fires no rule."""
        taken = step(self.run, event)
        if taken.rule is None:
            assert (taken.run, taken.effects) == (self.run, ())
            return self
        history = self.history.after_event(event)
        for effect in taken.effects:
            history = history.after_effect(effect)
        return Trace(taken.run, history, self, event, taken)

    def play(self, *events):
        """An event with no time of its own comes 1 ms after the one before."""
        trace = self
        for event in events:
            trace = trace.then(event if event.at else replace(event, at=trace.now + 1))
        return trace

    def path(self):
        steps, trace = [], self
        while trace:
            steps.append(trace)
            trace = trace.before
        return steps[::-1]

    def receipt_pieces(self):
        composer, (_, *steps) = Composer(), self.path()
        header = Header(run_id="run", started="", agy_fsm="0", rules=table_digest(), **vars(self.run.terms))
        lines = (composer.transition(t.before.run.state, t.run.state, t.taken.rule.name, t.event) for t in steps)
        return [composer.header(header), *map(b"".join, lines)]
