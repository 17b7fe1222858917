"""Replaces secrets in text, and leaves every other character as it is.

A secret is the value of a secret-named environment variable, a value printed with such a name, a credential in a
URL, a key of a well-known shape, or a sign-in link. Ordinary words such as "token" and ordinary URLs are none,
because a failing test's output has to reach agy whole.
"""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

MASK = "[secret]"
# A shorter value of a variable would also match ordinary words.
SHORTEST_VALUE = 6
# The most of a stream that is held back, in characters. A 16,384-bit private key fits.
LONGEST_HOLD = 16 * 1024

_SECRET_NAME = re.compile(
    r"(?:KEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(?:^|_)(?:PASS|PAT)|_AUTH|_PWD)(?:_?\d+)?$"
    r"|(?:^|_)(?:SECRET|PASSWORD|PASSWD|TOKEN|API_KEY|PRIVATE_KEY)_"
)
_HARMLESS_NAME = re.compile(
    r"(?:^|_)(?:PUBLIC|PRIMARY|FOREIGN|SORT|CACHE|PARTITION|CONFIG|HOT|MON)_?KEY(?:_\d+)?$|^KEY$"
    r"|_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|NAME|ID|TYPE|KIND|HEADER|LIMIT|COUNT|LENGTH|TTL|STORE|BACKEND|RE|PATTERN)$"
)
# A switch, a small number, a reference, a placeholder, or code.
_HARMLESS_VALUE = re.compile(
    r"(?i:true|false|yes|no|on|off|none|null|enabled|disabled|default|required|undefined)[,;.)]*$|\d{1,5}[,;.)]*$"
    r"|\W+$|\$[{(]|\$(?:env:)?[A-Z_][A-Z\d_]*$|\{.*\}$|<|%\w+%?$|[a-z_.]+[(\[]|process\.env"
)

# Each key's prefix, and the pattern of what follows it.
_KEY_SHAPES = {
    "AIza": r"[\w-]{30,}",
    "ya29.": r"[\w.-]{12,}(?<!\.)",
    "GOCSPX-": r"[\w-]{20,}",
    "1//0": r"[\w-]{30,}",
    "4/0A": r"[\w-]{30,}",
    "AKIA": r"[A-Z\d]{16}\b",
    "ASIA": r"[A-Z\d]{16}\b",
    "sk-": r"(?=[a-z-]{0,40}[A-Z\d])[\w-]{20,}",
    "sk_": r"(?:live|test)_[A-Za-z\d]{8,}",
    "rk_": r"(?:live|test)_[A-Za-z\d]{8,}",
    "whsec_": r"[A-Za-z\d]{20,}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z\d]{20,}"),
    "github_pat_": r"\w{20,}",
    "glpat-": r"[\w-]{20,}",
    "xox": r"[a-z]-[\w-]{10,}",
    "npm_": r"[A-Za-z\d]{36}\b",
    "pypi-AgE": r"[\w-]{30,}",
    "hf_": r"[A-Za-z\d]{30,}",
    "SG.": r"[\w-]{20,}\.[\w-]{30,}",
    "eyJ": r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
}
# Fields that hold a credential in the files and replies of well-known services.
_FIELDS = (
    "access_token",
    "refresh_token",
    "session_token",
    "client_secret",
    "secret_access_key",
    "api_key",
    "_authToken",
)
_SCHEMES = ("Bearer", "Authorization")
_NAME_PARTS = ("KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "_PAT", "_AUTH", "_PWD")
_NAME = r"(?P<name>[A-Z](?<!\w[A-Z])[A-Z\d_]*+)"
_IS = r"""\\?["']? ?[:=] ?\\?["']?"""
# Long, and no plain word or identifier.
_OPAQUE = r"(?P<secret>(?=[a-z_.-]{0,40}[A-Z\d])[\w.~+/-]{16,}+=*+)(?![(\[])"
_IN_URL = r"""[^\s"'<>`\\]"""
_PEM = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PEM_LINE = r"(?:\s|\\+[rn]){1,40}+(?:[>E+-] *+)??(?:[A-Za-z\d+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]+)"
_SIGN_IN = (
    r"^accounts\.google\.|^accounts\.[^/]*/[^?]*(?:auth|sign-?in)|^antigravity\.google/[^?]*auth|[?&]code_challenge="
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _is_value(match: re.Match[str]) -> bool:
    return not _HARMLESS_VALUE.match(match["secret"])


def _is_named_value(match: re.Match[str]) -> bool:
    return is_secret_name(match["name"]) and _is_value(match)


def _is_sign_in_link(match: re.Match[str]) -> bool:
    return bool(re.search(_SIGN_IN, match["secret"]))


class _Rule(NamedTuple):
    """The group `secret` of `pattern` is masked, or else all of its match."""

    needles: tuple[str, ...]  # One of these is in every match. Most text has none, and so meets no pattern.
    pattern: str
    confirms: Callable[[re.Match[str]], bool] = bool


def _key_rule(prefix: str, rest: str) -> _Rule:
    # The prefix comes before the look-behind, so that the engine can skip ahead to it.
    literal = re.escape(prefix)
    return _Rule((prefix,), rf"{literal}(?:(?<![\w-]{literal})|(?<=\\n{literal})){rest}")


_RULES = (
    *(_key_rule(prefix, rest) for prefix, rest in _KEY_SHAPES.items()),
    _Rule(
        ("-----BEGIN",),
        rf"{_PEM}(?:(?:(?!-----)[\s\S]){{1,{LONGEST_HOLD}}}+-----END [A-Z ]{{1,50}}-----|(?:{_PEM_LINE})+)",
    ),
    _Rule(_NAME_PARTS, rf"""{_NAME}=(?!=)(?P<secret>[^\s"'`\\]++)""", _is_named_value),
    _Rule(_NAME_PARTS, rf"""{_NAME}=\\?(["'])(?P<secret>(?:(?!\\?\2).){{1,4096}}+)""", _is_named_value),
    _Rule(_NAME_PARTS, f"{_NAME}{_IS}{_OPAQUE}", _is_named_value),
    *(_Rule((field,), f"{field}{_IS}{_OPAQUE}", _is_value) for field in _FIELDS),
    _Rule(("Bearer",), f"Bearer {_OPAQUE}"),
    _Rule(("Authorization",), rf"Authorization{_IS}(?:Basic|Bearer|[Tt]oken) (?P<secret>[\w.~+/=-]{{8,}})"),
    _Rule(
        ("://",),
        rf"://[\w.~%+@-]{{0,200}}+:(?!\d*[/?#,])(?P<secret>(?:(?!://){_IN_URL}){{1,256}}?)@(?![^\s/@\"',]{{0,256}}@)",
        _is_value,
    ),
    _Rule(("://",), r"://(?P<secret>(?=[A-Za-z_-]{0,40}\d)[\w-]{20,}+)(?::[\w-]*+)?@"),
    _Rule(("://",), rf"://(?P<secret>{_IN_URL}++)", _is_sign_in_link),
    _Rule(
        ("=",),
        r"[?&](?i:(?:\w{0,20}_|api|x-amz-security-)?(?:token|secret)|(?:api[_-]?)?key|sig|(?:x-\w{3,4}-)?signature)="
        r"(?P<secret>[\w.~%+/=-]{8,})",
    ),
    _Rule(("=",), r"""[?&](?i:password|passwd|pwd)=(?P<secret>[^\s"'`\\&#]+)""", _is_value),
)
_NEEDLES = tuple(dict.fromkeys(needle for rule in _RULES for needle in rule.needles))
_OPENINGS = (*_KEY_SHAPES, *_FIELDS, *_SCHEMES, "-----BEGIN", "://")
# What may yet become a match of a rule, when it stands at the end of a stream.
_UNFINISHED = (
    rf"(?:(?<![\w-])|(?<=\\n))(?:{'|'.join(map(re.escape, _KEY_SHAPES))})[\w.-]*+\Z",
    rf"""{_NAME}(?:=\\?(["'])(?:(?!\2).)*+|\\?["']? ?(?:[:=] ?\\?["']?[^\s"']*+)?)\Z""",
    rf"""(?:{"|".join((*_FIELDS, *_SCHEMES))})[\\"' :=]{{0,6}}+(?:(?:Basic|Bearer|[Tt]oken) )?\S*+\Z""",
    r"-----BEGIN[A-Z ]{0,50}-{0,5}\Z",
    rf"{_PEM}(?:(?!-----)[\s\S])*+(?:-----[A-Z ]{{0,54}}-{{0,4}})?\Z",
    r"(?:://|[?&](?=[\w-]{0,40}(?:=|\Z)))\S{0,2048}+\Z",
)


class _Span(NamedTuple):
    start: int
    end: int
    context: int  # where the text begins that shows it to be a secret


def mask(text: str) -> str:
    if len(text) < 200 and not _any_needle().search(text):
        return text
    return _replaced(text, _spans(text, 0), 0, len(text))


def reread_environment() -> None:
    """Makes `mask` see the environment as it is now. It is otherwise read once, for speed."""
    _secret_values.cache_clear()
    _any_needle.cache_clear()


class MaskedStream:
    """Masks text that arrives in pieces, however a secret is split between them."""

    def __init__(self) -> None:
        self._held = ""
        self._before = ""  # the last characters that were let out, since a key begins only where a word does

    def feed(self, piece: str) -> str:
        """Returns the text that is now safe. A tail that could begin a secret is held back."""
        text, start = self._before + self._held + piece, len(self._before)
        spans = _spans(text, start)
        cut = _start_of_unfinished(text, max(start, len(text) - LONGEST_HOLD))
        for span in sorted(spans, key=lambda span: -span.end):
            if span.context < cut < span.end:
                cut = span.context
        if len(text) - cut > 2 * LONGEST_HOLD:
            cut = len(text)
        self._before, self._held = text[max(0, cut - 2) : cut], text[cut:]
        return _replaced(text, spans, start, cut)

    def flush(self) -> str:
        """Returns what was held back, once nothing can follow it."""
        text, start = self._before + self._held, len(self._before)
        self._before = self._held = ""
        return _replaced(text, _spans(text, start), start, len(text)) if len(text) > start else ""


@cache
def _secret_values() -> tuple[str, ...]:
    values = {value.strip() for name, value in os.environ.items() if is_secret_name(name.upper())}
    return tuple(value for value in values if len(value) >= SHORTEST_VALUE and not _is_setting(value))


def _is_setting(value: str) -> bool:
    """Whether a variable only switches something on, or names the file in which the secret is."""
    return bool(_HARMLESS_VALUE.fullmatch(value)) or (os.path.isabs(value) and os.path.exists(value))


@cache
def _any_needle() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, (*_NEEDLES, *_secret_values()))))


def _spans(text: str, start: int) -> list[_Span]:
    present = {needle for needle in _NEEDLES if needle in text}
    spans = [span for value in _secret_values() for span in _occurrences(value, text, start)]
    for rule in _RULES:
        if not present.isdisjoint(rule.needles):
            spans += _matches(rule, text, start)
    return sorted(spans)


def _occurrences(value: str, text: str, position: int) -> Iterator[_Span]:
    while (start := text.find(value, position)) >= 0:
        position = start + len(value)
        yield _Span(start, position, start)


def _matches(rule: _Rule, text: str, position: int) -> Iterator[_Span]:
    pattern = re.compile(rule.pattern)
    group = pattern.groupindex.get("secret", 0)
    while match := pattern.search(text, position):
        position = match.end()
        if rule.confirms(match):
            yield _Span(*match.span(group), match.start())
        elif "name" in pattern.groupindex and position - match.start() < 1000:
            position = match.end("name")  # A harmless variable's value may itself set a secret one.


def _replaced(text: str, spans: list[_Span], start: int, end: int) -> str:
    pieces = []
    for span in spans:
        if start <= span.start < end:
            pieces += [text[start : span.start], MASK]
        if span.start < end:
            start = max(start, span.end)
    return "".join([*pieces, text[start:end]])


def _start_of_unfinished(text: str, earliest: int) -> int:
    starts = [len(text)]
    last_line = max(earliest, text.rfind("\n") + 1)
    for pattern in _UNFINISHED:
        match = re.compile(pattern).search(text, earliest if pattern.startswith(_PEM) else last_line)
        if match:
            starts.append(match.start())
    for opening in (*_OPENINGS, *_secret_values()):
        start = text.find(opening[0], max(earliest, len(text) - len(opening)))
        while start >= 0 and not opening.startswith(text[start:]):
            start = text.find(opening[0], start + 1)
        if start >= 0 and (
            opening in _secret_values() or not opening[0].isalpha() or not text[start - 1 : start].isalnum()
        ):
            starts.append(start)
    return min(starts)
