"""Which values are worth masking wherever they appear, and how they may be spelled there."""

import html
import json
import os
import re
import unicodedata
from urllib.parse import quote, quote_plus

from .shapes import HARMLESS_VALUE, LONGEST_SECRET

SHORTEST_VALUE = 6  # A shorter one would also match ordinary words.
LONGEST_WORD = 11
# What projects ship as a default, and so say in their code, their docs and their tests' output.
_EVERYDAY = (
    r"(?i)(?:my|dev|test|super|local|root|admin|db)?[_ -]?(?:password|passwd|secret|token|(?:api|secret)?[_-]?key)"
    r"|change[_ -]?(?:me|it|this)\w*|(?:your|insert|replace|enter)[_ -][a-z_ -]*|(.)\1*|1234567?8?9?0?"
    r"|postgres(?:ql)?|mariadb|mongodb|rabbitmq|elastic|minioadmin|keycloak|grafana|wordpress|docker|laravel|django"
    r"|develop(?:ment)?|production|staging|testing|localhost|example|sample|placeholder|unused|ignored|optional"
    r"|private|public|internal|insecure|administrator|bearer|session|cookie|ollama|string|\$\{.*\}|\$\(.*\)|<.*>"
)


def is_secret_value(value: str) -> bool:
    """No, if it only switches something on, is an everyday word, or names the file in which the secret is."""
    if not SHORTEST_VALUE <= len(value) <= LONGEST_SECRET or HARMLESS_VALUE.fullmatch(value):
        return False
    is_path = value.startswith(("./", "../", "~/")) or (os.path.isabs(value) and os.path.exists(value))
    return not is_path and not re.fullmatch(_EVERYDAY, value)


def is_word(value: str) -> bool:
    """Whether it may be a part of a longer word or number by chance."""
    return len(value) <= LONGEST_WORD and (value.isalpha() or value.isdigit())


def spellings(value: str) -> set[str]:
    """As it is; as JSON, Python, a URL, XML, SQL, a shell and a Makefile write it; and each long line of several."""
    data, markup = value.encode(errors="replace"), html.escape(value)
    return {
        value,
        *(unicodedata.normalize(form, value) for form in ("NFC", "NFD")),
        as_json := json.dumps(value)[1:-1],
        json.dumps(as_json)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        repr(value)[1:-1],
        repr(data)[2:-1],
        "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in data),
        *(encode(data, safe) for encode in (quote, quote_plus) for safe in ("", "!'()*")),
        html.escape(value, quote=False),
        *(markup.replace("&#x27;", apostrophe) for apostrophe in ("'", "&#x27;", "&#39;", "&apos;")),
        *(value.replace("'", apostrophe) for apostrophe in ("''", r"\'", r"'\''", """'"'"'""")),
        re.sub(r'([$`"\\])', r"\\\1", value),
        re.sub(r"([^\w@%+=:,./-])", r"\\\1", value),
        value.replace("$", "$$"),
        *(re.findall(r"(?m)^[ \t]*(\S{16,})\r?$", value) if "\n" in value else ()),
    }
