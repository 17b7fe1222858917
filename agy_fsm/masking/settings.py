"""The secrets in one setting: its value, the items of a list, the fields of JSON, or the key in a webhook's URL."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from .pieces import is_random
from .shapes import is_harmless_name, is_secret_name

# A setting of JSON, YAML, TOML or INI; and in an env file, one that is commented out or cannot be parsed.
_SETTING = (
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*[:=][ \t]*"""
    r"""(?:"((?>\\.|[^"\\\n])*+)"|'([^'\n]*+)'|(\[\s*+["'][^\[\]{]*+\])|["']?([^\s{\[]\S*+))"""
)
# In a URL; or in a connection string without a scheme, as Go's `app:PASSWORD@tcp(db)` and Oracle's `app/PASSWORD@db`.
_SIGN_IN = r"(?:://[^/\s:@]*:|^(?!mailto:|sips?:)[\w.-]+[:/])([^/\s]+)@(?!sha256:|v?\d[\d.]*$)"
_NO_SECRET = r"(?:^|_)(?:PUBLIC|PUBLISHABLE|SHA\d*|COMMIT|REV|REVISION|VERSION|TAG|DIGEST|CHECKSUM|BUCKET|IDS)(?:_|$)"
_PLURALS = ("KEYS", "TOKENS", "SECRETS", "PASSWORDS")
_DEEPEST = 3  # levels of JSON inside a string of JSON


def values_in_environment() -> Iterator[str]:
    for name, value in os.environ.items():
        yield from secrets_of(name, value)


def settings_in(text: str) -> Iterator[tuple[str, str]]:
    for name, quoted, *other in re.findall(_SETTING, text.replace("$env:", "")):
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
    if "@" in value:  # A password that is a plain word is often the project's name.
        yield from (word for word in re.findall(_SIGN_IN, value) if not re.fullmatch(r"[A-Za-z_-]+", word))
    if "HOOK" in name and "://" in value:
        yield from filter(is_random, re.findall(r"[/=]([\w-]{16,})", value.partition("://")[2]))
    if value.startswith(("{", "[")) and depth < _DEEPEST:
        for field, inner in settings_in(value):
            yield from secrets_of(f"_{field}", inner, depth + 1)


def is_opaque(name: str, value: str) -> bool:
    """Whether it is one random word, under a name that does not say what else it is."""
    words = re.findall(r"[A-Za-z\d]{16,}", value) if re.fullmatch(r"[\w+=-][\w+/=-]*", value) else []
    is_explained = is_harmless_name(name.upper()) or re.search(_NO_SECRET, name.upper())
    return not is_explained and any(is_random(word) and not word.isalpha() for word in words)


def _is_made_up(item: str) -> bool:
    return is_random(item) or bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z\d]{8,}", item))
