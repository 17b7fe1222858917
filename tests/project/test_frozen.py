"""`Frozen` stands in for `@dataclass(frozen=True)`, so it is held against that."""

from dataclasses import FrozenInstanceError, asdict, dataclass, field, replace

import pytest

from agy_fsm.frozen import Frozen


class Ours(Frozen):
    first: int
    second: tuple = ()
    made: frozenset = field(default_factory=frozenset)
    named: int = field(default=0, kw_only=True)


@dataclass(frozen=True)
class Theirs:
    first: int
    second: tuple = ()
    made: frozenset = field(default_factory=frozenset)
    named: int = field(default=0, kw_only=True)


def outcome(kind, arguments, named):
    try:
        value = kind(*arguments, **named)
    except TypeError:
        return "refused"
    return asdict(value), hash(value), repr(value).removeprefix(kind.__name__), asdict(replace(value, first=9))


@pytest.mark.parametrize("arguments", [(), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4)])
@pytest.mark.parametrize("named", [{}, {"first": 5}, {"made": 6, "named": 7}, {"unknown": 8}])
def test_it_is_made_as_a_dataclass_is(arguments, named):
    assert outcome(Ours, arguments, named) == outcome(Theirs, arguments, named)


def test_it_is_equal_by_class_and_fields_and_cannot_be_changed():
    class Child(Ours):
        pass

    assert Ours(1) == Ours(first=1)
    assert Ours(1) not in (Ours(1, named=2), Child(1), Theirs(1))
    with pytest.raises(FrozenInstanceError):
        Ours(1).first = 2
