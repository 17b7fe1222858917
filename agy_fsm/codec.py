"""Our dataclasses and named tuples as JSON values, and back."""

from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin


def encode(value: Any) -> Any:
    """The value as JSON can hold it. Fields that hold their empty default are left out, to keep receipts short."""
    if isinstance(value, str | int):
        return value
    if is_dataclass(value):
        kind: Any = type(value)
        items = ((name, getattr(value, name), default) for name, default in _defaults(kind))
        return {name: encode(item) for name, item, default in items if item or item != default}
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    return str(value) if isinstance(value, Path) else value


def decode(kind: Any, data: Any) -> Any:
    """The value of that kind which `data` encodes. Raises TypeError or ValueError if it has another shape."""
    if type(data) is kind:
        return data
    if isinstance(kind, UnionType):
        return data if type(data) in get_args(kind) else _decode_either(get_args(kind), data)
    if get_origin(kind) in (frozenset, list) and isinstance(data, list):
        [item_kind] = get_args(kind)
        return get_origin(kind)(decode(item_kind, item) for item in data)
    if get_origin(kind) is dict and isinstance(data, dict):
        key_kind, item_kind = get_args(kind)
        return {key_kind(key): decode(item_kind, item) for key, item in data.items()}
    if get_origin(kind) is tuple and isinstance(data, list):
        kinds = get_args(kind)
        kinds = kinds[:1] * len(data) if kinds[-1] is ... else kinds
        return tuple(decode(*pair) for pair in zip(kinds, data, strict=True))
    if isinstance(kind, type) and issubclass(kind, Enum | Path):
        return kind(data)
    if hasattr(kind, "_fields") and isinstance(data, list):  # A named tuple, whose later fields may be left out.
        return kind(*map(decode, kind.__annotations__.values(), data))
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(data, dict):
        return kind(**{name: decode(shape, data[name]) for name, shape in _shapes(kind) if name in data})
    raise TypeError(f"expected {kind.__name__}")


def _decode_either(kinds: tuple[Any, ...], data: Any) -> Any:
    for kind in kinds[:-1]:
        with suppress(TypeError, ValueError):
            return decode(kind, data)
    return decode(kinds[-1], data)


@cache
def _defaults(kind: type) -> list[tuple[str, Any]]:
    return [(field.name, field.default) for field in fields(kind)]


@cache
def _shapes(kind: type) -> list[tuple[str, Any]]:
    return [(field.name, field.type) for field in fields(kind)]
