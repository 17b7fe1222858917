"""The secret values in a secret file."""

import io
import json
import re
from collections.abc import Iterator

from . import guessed_spans
from .secret_files import is_env_file
from .settings import is_opaque, secrets_of, settings_in

_BATCH_SETTING = r'(?im)^[ \t@]*set +"(\w+)=(.*)"'
_IN_BACKTICKS = r"(?m)^[ \t]*(\w+)[ \t]*=[ \t]*`([^`]+)`"  # which are quotes to Node's dotenv
_PGPASS = r"(?m)^(?!#)(?:(?>\\.|[^:\\\n])*+:){4}([^\r\n]+)"  # host:port:database:user:password


def values_in(path: str, data: bytes) -> set[str]:
    """Those of secret-named keys, and credentials inside other values, such as the password in a URL."""
    text = re.sub(_BATCH_SETTING, r'\1="\2"', text_of(data))
    settings = [*(_of_env_file(text) if is_env_file(path) else settings_in(text))]
    named = {secret for name, value in settings for secret in secrets_of(name, value)}
    named |= {value for name, value in settings if is_env_file(path) and is_opaque(name, value)}
    others = [value for _, value in settings if value.strip() not in named]
    for part in [value for _, value in settings] if is_env_file(path) else [text]:
        named |= {part[start:end] for start, end in guessed_spans(part)}
    named |= set(re.findall(r"\bpassword[ \t]+([^\s=:]\S*)", text) if path.endswith("netrc") else ())
    named |= set(re.findall(_PGPASS, text) if path.endswith((".pgpass", "pgpass.conf")) else ())
    if not settings and len(text.split()) == 1:  # The whole file is the secret.
        named.add(text.strip())
    # A plain word that also names the user or the database is the project's name.
    return named - {value for value in others if value.replace("_", "").replace("-", "").isalpha()}


def text_of(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def _of_env_file(text: str) -> Iterator[tuple[str, str]]:
    from dotenv.parser import parse_stream  # Unlike `dotenv_values`, it logs nothing, and keeps a repeated key.

    yield from re.findall(_IN_BACKTICKS, text)
    for binding in parse_stream(io.StringIO(text, newline=None)):
        if binding.key and binding.value:
            yield binding.key, binding.value
            if default := re.fullmatch(r"\$\{\w+:?-(.+)\}", binding.value):
                yield binding.key, default[1]
        else:
            yield from settings_in(binding.original.string)
