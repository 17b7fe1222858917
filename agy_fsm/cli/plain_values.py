"""Spares a command the loading of pydantic, which is a third of its start.

Typer has it confirm each value, even that text is text. Nearly all of ours are, since the API parses them itself.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, get_type_hints

from typer import Context

_TEXT = (str, str | None, list[str], list[str] | None)


def take_text_as_given(command: Any, above: Context | None = None) -> None:
    """For a command that typer has made, and those below it."""
    context = Context(command, above, **command.context_settings)
    hints = get_type_hints(command.callback) if command.callback else {}
    for parameter in command.get_params(context):
        is_text = hints.get(parameter.name) in _TEXT
        parameter.process_value = partial(_processed, parameter.process_value, is_text, parameter.required)
    for below in getattr(command, "commands", {}).values():
        take_text_as_given(below, context)


def _processed(by_typer: Callable[[Any, Any], Any], is_text: bool, is_required: bool, context: Any, value: Any) -> Any:
    if value is None and not is_required:
        return None
    if value and is_text:
        return value if isinstance(value, str) else list(value)
    return by_typer(context, value)
