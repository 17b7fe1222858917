"""A run in a test: the machine's own memory, beside an independent account of what has happened."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from agy_fsm.machine.effects import Effect
from agy_fsm.machine.events import (
    Activity,
    Answered,
    Baselined,
    Cancelled,
    Controlled,
    Diagnosed,
    Event,
    Inspected,
    Passed,
    Reaped,
    Verified,
)
from agy_fsm.machine.facts import Phase, Sign, Usage
from agy_fsm.machine.rules import DIGEST
from agy_fsm.machine.run import Run
from agy_fsm.machine.step import Step, begin, step
from agy_fsm.receipt.format import Composer, Header
from agy_fsm.receipt.history import History

ALWAYS_BEFORE_A_LAUNCH = {Effect.PREFLIGHT, Effect.CHECK_TRUST, Effect.CHECK_HOST, Effect.SNAPSHOT, Effect.BRIEF}
ANSWERED_BY_PASSED = {
    *ALWAYS_BEFORE_A_LAUNCH,
    *(Effect.COPY, Effect.OPEN_VIEW, Effect.REDIRECT, Effect.ATTRIBUTE, Effect.RECHECK_TRUST, Effect.SET_ASIDE),
}


def shows_a_soft_denial(event):
    if isinstance(event, Activity):
        return bool(event.tool) and event.tool.phase is Phase.SOFT_DENIED
    return isinstance(event, Answered | Diagnosed) and Sign.DENIED in event.signs


class Account(NamedTuple):
    """Kept from events and effects alone, so that the invariants do not take the machine's word."""

    asked: Effect | None = None  # the work that a `passed` would answer
    done: frozenset = frozenset()  # that was asked for before a launch, and passed
    can: frozenset = frozenset()
    mid_job: bool = False
    baselines: int = 0
    check_alive: bool = False  # in its first run
    check_missing: bool = False
    failed_before: bool = False
    launches: int = 0
    repairs: int = 0  # launches that followed an inspection
    tree_alive: bool = False
    cancelled: bool = False
    handoffs: int = 0
    overspent: bool = False  # one report of usage was past the budget by itself
    # Of the latest launch:
    stopped_agy: bool = False
    worked: bool = False
    warned: bool = False
    result: str | None = None
    responded: bool = False
    denied: bool = False  # softly
    inspected: bool = False
    rejected: bool = False  # its structured output or its check
    verified: bool = False
    rechecked: bool = False  # the workspace was compared after the check
    checking: bool = False
    retrusted: bool = False
    check_changed: bool = False  # by the comparison after the check
    set_aside: bool = False
    controls: int = 0
    control_passed: bool = False

    def after_event(self, event, terms):
        if shows_a_soft_denial(event):
            self = self._replace(denied=True)
        match event:
            case Passed():
                if self.asked is Effect.RECHECK_TRUST:
                    return self._replace(asked=None, retrusted=True)
                if self.asked is Effect.SET_ASIDE:
                    return self._replace(asked=None, set_aside=True)
                if self.asked is Effect.SNAPSHOT and event.mid_job:
                    self = self._replace(failed_before=event.check_passed_before is False)
                can = event.can if self.asked is Effect.OPEN_VIEW else self.can
                mid_job = event.mid_job if self.asked is Effect.SNAPSHOT else self.mid_job
                return self._replace(asked=None, done=self.done | {self.asked}, can=can, mid_job=mid_job)
            case Baselined():
                missing = bool(event.missing_program)
                return self._replace(check_alive=False, check_missing=missing, failed_before=event.code != 0)
            case Cancelled():
                return self._replace(cancelled=True)
            case Reaped():
                return self._replace(tree_alive=bool(event.survivors))
            case Activity():
                worked = bool(event.text or event.tool) or event.usage not in (None, Usage())
                most = terms.limits.max_tokens
                overspent = bool(most and event.usage and event.usage.input + event.usage.output > most)
                return self._replace(worked=self.worked or worked, warned=False, overspent=self.overspent or overspent)
            case Answered():
                worked = bool(event.response.strip() or event.structured) or event.usage not in (None, Usage())
                if self.result is None and not self.stopped_agy:
                    self = self._replace(result=event.status, responded=bool(event.response.strip()))
                return self._replace(worked=self.worked or worked)
            case Inspected():
                valid = bool(event.findings.structured_output_path)
                rejected = self.rejected or (bool(terms.posture.json_schema) and not valid)
                responded = self.responded or valid
                self = self._replace(check_changed=self.checking and bool(event.findings.check_changes))
                return self._replace(inspected=True, responded=responded, rejected=rejected, rechecked=self.checking)
            case Verified():
                return self._replace(verified=event.code == 0, rejected=self.rejected or event.code != 0)
            case Controlled():
                return self._replace(control_passed=event.code == 0, rejected=self.rejected or event.code != 0)
        return self

    def after_effect(self, effect):
        match effect:
            case Effect.LAUNCH:
                of_the_run = {name: getattr(self, name) for name in self._fields[: self._fields.index("stopped_agy")]}
                repairs = self.repairs + self.inspected
                return Account(**of_the_run)._replace(launches=self.launches + 1, repairs=repairs, tree_alive=True)
            case Effect.BASELINE:
                return self._replace(baselines=self.baselines + 1, check_alive=True)
            case _ if effect in ANSWERED_BY_PASSED:
                return self._replace(asked=effect)
            case Effect.STOP_AGY:
                return self._replace(stopped_agy=True)
            case Effect.VERIFY:
                return self._replace(checking=True)
            case Effect.CONTROL:
                return self._replace(controls=self.controls + 1)
            case Effect.WARN_IDLE:
                return self._replace(warned=True)
            case Effect.PUBLISH:
                return self._replace(handoffs=self.handoffs + 1)
        return self


@dataclass(frozen=True)
class Trace:
    run: Run
    account: Account = Account()  # noqa: RUF009
    # The transition that led here.
    before: "Trace | None" = None
    event: Event = Event()  # noqa: RUF009
    taken: Step | None = None

    @classmethod
    def start(cls, terms):
        return cls(begin(terms).run, Account(asked=Effect.PREFLIGHT))

    @property
    def now(self):
        return self.event.at

    def then(self, event):
        """The trace after the event; itself, if the event fires no rule."""
        taken = step(self.run, event)
        if taken.rule is None:
            assert (taken.run, taken.effects) == (self.run, ())
            return self
        account = self.account.after_event(event, self.run.terms)
        for effect in taken.effects:
            account = account.after_effect(effect)
        return Trace(taken.run, account, self, event, taken)

    def play(self, *events):
        """The trace after the events. One with no time of its own comes 1 ms after the one before."""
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

    def history(self):
        """The product's own fold of these events."""
        first, *steps = self.path()
        history = History("run", first.run)
        for trace in steps:
            history.add(trace.event, trace.run)
        return history

    def receipt_pieces(self):
        composer, (_, *steps) = Composer(), self.path()
        header = Header(run_id="run", started="", agy_fsm="0", rules=DIGEST, **vars(self.run.terms))
        lines = (composer.transition(t.before.run.place, t.run.place, t.taken.rule.name, t.event) for t in steps)
        return [composer.header(header), *map(b"".join, lines)]
