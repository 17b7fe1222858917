"""The step function: the rule table, checked and loaded into `transitions`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

from transitions import Machine

from .effects import Effect
from .events import EVENTS, Event, Failed
from .places import PLACES, Place
from .rules import ARRIVALS, IGNORED, RULES, Ignored, Rule
from .run import Run
from .status import Status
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
    cursor = _Cursor(run.place.value, run, event)
    _MACHINE.events[event.kind()].trigger(cursor, cursor)
    if (rule := cursor.fired) is None:
        return Step(run)
    if rule.note:
        run = rule.note(run, event)
    if rule.stops_as and not run.cause:
        run = replace(run, cause=_cause(rule, event))
    effects = _effects(rule.effect, rule.to)
    if rule.to:
        run = _arrive(run, _PLACES_BY_NAME[cursor.state], event.at, effects)
    return Step(run, rule, effects)


def build(rules: Sequence[Rule], ignored: Sequence[Ignored]) -> Machine:
    """Raises ValueError unless each (place, event) pair has rules or is ignored, and not both."""
    ruled = {(place, rule.event) for rule in rules for place in rule.places}
    listed = {pair for entry in ignored for pair in product(entry.places, entry.events)}
    for place, event in product(PLACES, EVENTS):
        if ((place, event) in ruled) == ((place, event) in listed):
            raise ValueError(f"`{event.kind()}` at {place} must either have a rule or be ignored")
    machine = Machine(model=None, states=list(_PLACES_BY_NAME), initial=None, auto_transitions=False)
    for rule in rules:
        guard, target = partial(_guard_holds, rule) if rule.guard else None, rule.to and rule.to.value
        for place in rule.places:
            machine.add_transition(rule.event.kind(), place.value, target, guard, after=partial(_note_fired, rule))
    for place, event in listed:
        machine.add_transition(event.kind(), place.value, None)
    return machine


@dataclass
class _Cursor:
    """The mutable model that `transitions` moves. It lives for one step, so that `step` stays pure."""

    state: str
    run: Run
    event: Event
    fired: Rule | None = None


def _guard_holds(rule: Rule, cursor: _Cursor) -> bool:
    assert rule.guard
    return rule.guard(cursor.run, cursor.event)


def _note_fired(rule: Rule, cursor: _Cursor) -> None:
    cursor.fired = rule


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


_PLACES_BY_NAME = {place.value: place for place in PLACES}
_MACHINE = build(RULES, IGNORED)
