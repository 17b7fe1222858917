"""The step function: the rule table, loaded into `transitions`."""

import zlib
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from transitions import Machine

from .effects import Command, Effect
from .events import Event
from .rules import IGNORED, REVISION, RULES, Rule
from .run import Run
from .states import State
from .terms import Terms
from .verdict import VERDICTS


class Step(NamedTuple):
    run: Run
    rule: Rule | None  # None if the event changed nothing
    effects: tuple[Effect, ...]


def begin(terms: Terms) -> Step:
    return Step(Run(terms), None, (Command.PREFLIGHT,))


def step(run: Run, event: Event) -> Step:
    cursor = _Cursor(run.state.value)
    _MACHINE.events[event.kind()].trigger(cursor, cursor, run, event)
    if cursor.fired is None:
        return Step(run, None, ())
    after, effects = cursor.fired.action(run, event)
    return Step(replace(after, state=State(cursor.state)), cursor.fired, effects)


def table_digest() -> str:
    """Names the rules that a receipt was written under."""
    rules = [
        (r.name, *r.places, r.event.kind(), r.guard and r.guard.__name__, r.action.__name__, r.target) for r in RULES
    ]
    words = [REVISION, *(word for rule in rules for word in rule), *VERDICTS]
    return f"{zlib.crc32(' '.join(map(str, words)).encode()):08x}"


@dataclass
class _Cursor:
    """The mutable model that `transitions` moves. It lives for one step, so `step` stays pure."""

    state: str
    fired: Rule | None = None


def _fits(rule: Rule, cursor: _Cursor, run: Run, event: Event) -> bool:
    return (run.stage or run.state) in rule.places and (rule.guard is None or rule.guard(run, event))


def _fire(rule: Rule, cursor: _Cursor, run: Run, event: Event) -> None:
    cursor.fired = rule


def _build() -> Machine:
    machine = Machine(model=None, states=[s.value for s in State], initial=None, auto_transitions=False)
    for rule in RULES:
        machine.add_transition(
            rule.event.kind(),
            [state.value for state in rule.sources],
            rule.target and rule.target.value,
            conditions=partial(_fits, rule),
            after=partial(_fire, rule),
        )
    for states, (events, _) in IGNORED.items():
        for event in events:
            machine.add_transition(event.kind(), [state.value for state in states], None)
    return machine


_MACHINE = _build()
