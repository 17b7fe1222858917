"""Checks a table of rules, and loads it into `transitions`. The run's machine and the job's are both built here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from itertools import product
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from transitions import Machine


class TableRule(Protocol):
    """What a rule of either machine has."""

    @property
    def places(self) -> Sequence[StrEnum]: ...
    @property
    def event(self) -> type: ...
    @property
    def guard(self) -> Callable[[Any, Any], bool] | None: ...
    @property
    def to(self) -> StrEnum | None: ...


class Ignored(NamedTuple):
    places: tuple[StrEnum, ...]
    events: tuple[type, ...]
    because: str


AnyRule = TypeVar("AnyRule", bound=TableRule)


class Table(Generic[AnyRule]):
    def __init__(
        self, places: Sequence[StrEnum], events: Sequence[type], rules: Sequence[AnyRule], ignored: Sequence[Ignored]
    ) -> None:
        """Raises ValueError unless each (place, event) pair has rules or is ignored, and not both."""
        ruled = {(place, rule.event) for rule in rules for place in rule.places}
        listed = {pair for entry in ignored for pair in product(entry.places, entry.events)}
        for place, event in product(places, events):
            if ((place, event) in ruled) == ((place, event) in listed):
                raise ValueError(f"`{event.__name__.lower()}` at {place} must either have a rule or be ignored")
        self._machine = machine = Machine(model=None, states=[*map(str, places)], initial=None, auto_transitions=False)
        for rule in rules:
            guard, target = partial(_guard_holds, rule.guard) if rule.guard else None, rule.to and rule.to.value
            for place in rule.places:
                machine.add_transition(rule.event.__name__, place.value, target, guard, after=partial(_note, rule))
        for place, event in listed:
            machine.add_transition(event.__name__, place.value, None)

    def rule_for(self, place: StrEnum, memory: object, event: object) -> AnyRule | None:
        """The first rule whose place, kind of event and guard all fit."""
        cursor = _Cursor(place.value, memory, event)
        self._machine.events[type(event).__name__].trigger(cursor, cursor)
        fired: AnyRule | None = cursor.fired
        return fired


@dataclass
class _Cursor:
    """The mutable model that `transitions` moves. It lives for one step, so that stepping stays pure."""

    state: str
    memory: object
    event: object
    fired: Any = None


def _guard_holds(guard: Callable[[Any, Any], bool], cursor: _Cursor) -> bool:
    return guard(cursor.memory, cursor.event)


def _note(rule: TableRule, cursor: _Cursor) -> None:
    cursor.fired = rule
