"""The machine's frozen values as JSON, and back."""

from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin


def encode(value: Any) -> Any:
    """Fields that hold their empty default are left out, which keeps a receipt readable."""
    if is_dataclass(value):
        items = ((field, getattr(value, field.name)) for field in fields(value))
        return {field.name: encode(item) for field, item in items if item or item != field.default}
    if isinstance(value, tuple):
        return [encode(item) for item in value]
    return value


def decode(kind: Any, data: Any) -> Any:
    """Raises TypeError or ValueError unless `data` has the shape of `kind`."""
    if type(data) is kind:
        return data
    if isinstance(kind, UnionType):
        return data if type(data) in get_args(kind) else decode(get_args(kind)[0], data)
    if get_origin(kind) is tuple and isinstance(data, list):
        kinds = get_args(kind)
        kinds = kinds[:1] * len(data) if kinds[-1] is ... else kinds
        return tuple(decode(*pair) for pair in zip(kinds, data, strict=True))
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind(data)
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(data, dict):
        return kind(**{name: decode(shape, data[name]) for name, shape in _shapes(kind) if name in data})
    raise TypeError(f"expected {kind.__name__}")


@cache
def _shapes(kind: type) -> list[tuple[str, Any]]:
    return [(field.name, field.type) for field in fields(kind)]
