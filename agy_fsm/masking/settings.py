"""The secrets in one setting: its value, the items of a list, the fields of JSON, or the key in a webhook's URL."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from .pieces import is_random
from .shapes import is_secret_name

# A setting of JSON, YAML, TOML or INI; and in an env file, one that is commented out or cannot be parsed.
_SETTING = (
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*[:=][ \t]*"""
    r"""(?:"((?:\\.|[^"\\\n])*+)"|'([^'\n]*+)'|(\[\s*+["'][^\[\]{]*+\])|["']?([^\s{\[]\S*+))"""
)
_PLURALS = ("KEYS", "TOKENS", "SECRETS", "PASSWORDS")
_DEEPEST = 3  # levels of JSON inside a string of JSON


def values_in_environment() -> Iterator[str]:
    for name, value in os.environ.items():
        yield from secrets_of(name, value)
        # The password in a URL, unless it is a plain word, which is often the project's name.
        yield from filter(_is_more_than_a_word, re.findall(r"://[^/\s:@]*:([^/\s]+)@", value))


def settings_in(text: str) -> Iterator[tuple[str, str]]:
    for name, quoted, *other in re.findall(_SETTING, text):
        yield name, quoted or "".join(other)
        if "\\" in quoted:
            with suppress(ValueError):  # No JSON, or half of a surrogate pair, which no output could hold.
                yield name, json.loads(f'"{quoted}"', strict=False).encode().decode()


def secrets_of(name: str, value: str, depth: int = 0) -> Iterator[str]:
    name, value = name.upper().replace(".", "_").replace("-", "_"), value.strip()
    if is_secret_name(name):
        yield value
    if name.endswith(_PLURALS) and is_secret_name(name[:-1]):
        # `REQUIRED_KEYS` lists names, and `MAX_TOKENS` is a number.
        is_sure = name.endswith(("API_KEYS", "APIKEYS", "PASSWORDS")) and not value.startswith("{")
        yield from (item for item in re.findall(r"""[^\s,;"'\[\]{}]+""", value) if is_sure or _is_made_up(item))
    if "HOOK" in name and "://" in value:
        yield from filter(is_random, re.findall(r"[/=]([\w-]{16,})", value.partition("://")[2]))
    if value.startswith(("{", "[")) and depth < _DEEPEST:
        for field, inner in settings_in(value):
            yield from secrets_of(f"_{field}", inner, depth + 1)


def _is_more_than_a_word(text: str) -> bool:
    return not re.fullmatch(r"[A-Za-z_-]+", text)


def _is_made_up(item: str) -> bool:
    return is_random(item) or bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z\d]{8,}", item))
