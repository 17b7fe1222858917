"""The base of our immutable values."""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, ClassVar, dataclass_transform


class _Shape:
    """What the methods of `Frozen` need to know about one class's fields."""

    def __init__(self, kind: Any) -> None:
        declared = fields(kind)
        self.names = {each.name for each in declared}
        self.positional = [each.name for each in declared if not each.kw_only]
        self.defaults = {each.name: each.default for each in declared if each.default is not MISSING}
        self.factories = {each.name: each.default_factory for each in declared if each.default_factory is not MISSING}
        self.values: Callable[[Any], Any] = attrgetter(*(each.name for each in declared))


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Frozen:
    """A subclass behaves as one under `@dataclass(frozen=True)`.

    That decorator compiles these methods anew for each class, which would add a seventh to the time of a short run.
    """

    _shape: ClassVar[_Shape]

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` would take its time to write one
        cls._shape = _Shape(dataclass(init=False, eq=False, repr=False, kw_only=kw_only)(cls))

    def __init__(self, /, *arguments: Any, **named: Any) -> None:
        shape = self._shape
        given = dict(zip(shape.positional, arguments, strict=False), **named)
        made = {name: make() for name, make in shape.factories.items()}
        self.__dict__.update(shape.defaults | made | given)
        if len(given) != len(arguments) + len(named) or self.__dict__.keys() != shape.names:
            raise TypeError(f"{type(self).__name__} takes each of {', '.join(sorted(shape.names))} once")

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._shape.values(self) == self._shape.values(other)

    def __hash__(self) -> int:
        return hash(self._shape.values(self))

    def __repr__(self) -> str:
        kind: Any = type(self)
        return f"{kind.__name__}({', '.join(f'{each.name}={getattr(self, each.name)!r}' for each in fields(kind))})"
