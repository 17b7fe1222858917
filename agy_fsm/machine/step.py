"""The step function of a run."""

from dataclasses import replace
from typing import NamedTuple

from .effects import Effect
from .events import EVENTS, Event, Failed
from .places import PLACES, Place
from .rules import ARRIVALS, IGNORED, RULES, Rule
from .run import Run
from .status import Status
from .table import Table
from .terms import Terms


class Step(NamedTuple):
    run: Run
    rule: Rule | None = None  # None if the event changed nothing
    effects: tuple[Effect, ...] = ()


def begin(terms: Terms) -> Step:
    run = Run(terms)
    return Step(run, None, _effects(None, run.place))


def step(run: Run, event: Event) -> Step:
    """The run after the event, the rule that fired, and the effects to carry out. It is pure."""
    if (rule := _TABLE.rule_for(run.place, run, event)) is None:
        return Step(run)
    if rule.note:
        run = rule.note(run, event)
    if rule.stops_as and not run.cause:
        run = replace(run, cause=_cause(rule, event))
    effects = _effects(rule.effect, rule.to)
    if rule.to:
        run = _arrive(run, rule.to, event.at, effects)
    return Step(run, rule, effects)


def _cause(rule: Rule, event: Event) -> Status:
    if isinstance(rule.stops_as, Status):
        return rule.stops_as
    assert isinstance(event, Failed)
    return event.status


def _effects(own: Effect | None, arrival: Place | None) -> tuple[Effect, ...]:
    return tuple(filter(None, (own, ARRIVALS[arrival].effect if arrival else None)))


def _arrive(run: Run, place: Place, at: int, effects: tuple[Effect, ...]) -> Run:
    limit = ARRIVALS[place].limit
    milliseconds = getattr(run.terms.limits, limit) if isinstance(limit, str) else limit
    deadline = None if milliseconds is None else at + milliseconds
    return replace(run, place=place, deadline=deadline, signalled=run.signalled or Effect.STOP_AGY in effects)


_TABLE = Table(PLACES, EVENTS, RULES, IGNORED)
