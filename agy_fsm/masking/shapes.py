"""What a secret looks like. Every pattern takes time in proportion to the text."""

import re
from collections.abc import Callable
from typing import NamedTuple

LONGEST_SECRET = 16 * 1024  # characters; a 16,384-bit private key fits

_SECRET_NAME = re.compile(
    r"(?:KEY|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|(?<!BY)(?<!COM)PASS"
    r"|(?:^|_)(?:PAT|SALT)|_AUTH|_PWD?)(?:_?\d+)?$"
    r"|(?:^|_)(?:SECRET|PASSWORD|PASSWD|TOKEN|API_KEY|PRIVATE_KEY)_"
)
_HARMLESS_NAME = re.compile(
    r"(?:^|_)(?:PUBLIC|PRIMARY|FOREIGN|SORT|CACHE|PARTITION|CONFIG|HOT|MON)_?KEY(?:_\d+)?$"
    r"|_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|NAME|ID|TYPE|KIND|HEADER|LIMIT|COUNT|LENGTH|TTL|STORE|BACKEND|RE|PATTERN)$"
    r"|_(?:EXPIR[A-Z]*(?:_IN)?|LIFETIME|TIMEOUT|AGE|MS|SECONDS|MINUTES|HOURS|DAYS|ROUNDS|ALG|ALGO|ALGORITHM|HASHER)$"
    r"|_(?:STORAGE|ISSUER|AUDIENCE|SCOPES?|SUBJECT|FIELD|PREFIX|TEMPLATE|ROUTE|PAGE|POLICY|MODE|FORMAT|PROVIDER)$"
)
# A switch, a small number, a reference, a placeholder, or code.
HARMLESS_VALUE = re.compile(
    r"(?i:true|false|yes|no|on|off|none|null|enabled|disabled|default|required|undefined|value|val)[,;.)]*$|\d{1,5}[,;.)]*$"
    r"|\W+$|\$[{(]|\$(?:env:)?[A-Z_][A-Z\d_]*$|\{.*\}$|<|%\w+%?$|[a-z_.]+[(\[]|process\.env"
)

# Each key's prefix, and the pattern of what follows it.
KEY_SHAPES = {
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
    "AccountKey",
    "SharedAccessKey",
)
_NAME_PARTS = ("KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "_PAT", "_AUTH", "_PW", "SALT")
_NAME = r"(?P<name>[A-Z](?<!\w[A-Z])[A-Z\d_]*+)"
_IS = r"""\\?["']? ?[:=] ?\\?["']?"""
_AUTHORIZATION = ("uthorization", "UTHORIZATION")
_AUTHORIZES = f"(?:{'|'.join(_AUTHORIZATION)}){_IS}"
# Long, and no plain word or identifier.
_OPAQUE = r"(?P<secret>(?=[a-z_.-]{0,40}[A-Z\d])[\w.~+/-]{16,}+=*+)(?![(\[])"
# What source code gives such a name in place of a secret: an attribute, another constant, or a dotted number.
IDENTIFIER = r"[A-Za-z_]+(?:\.[A-Za-z_]+)+|[A-Z]+(?:_[A-Z]+)+|\d+(?:\.\d+)+"
_IN_URL = r"""[^\s"'<>`\\]"""
_PEM = r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PEM_LINE = r"(?>\s|\\+[rn]){1,40}+(?:[>E+-] *+)??(?:[A-Za-z\d+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]+)"
_SIGN_IN = (
    r"^accounts\.google\.|^accounts\.[^/]*/[^?]*(?:auth|sign-?in)|^antigravity\.google/[^?]*auth|[?&]code_challenge="
)


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def is_harmless_name(name: str) -> bool:
    """Whether it says that its value is something else than a secret, and has no word that suggests one."""
    return bool(_HARMLESS_NAME.search(name)) and not _SECRET_NAME.search(name)


def _is_value(match: re.Match[str]) -> bool:
    return not HARMLESS_VALUE.match(match["secret"])


def _has_secret_name(match: re.Match[str]) -> bool:
    return is_secret_name(match["name"])


def _is_named_value(match: re.Match[str]) -> bool:
    is_mere_word = match["name"] == "KEY" and len(match["secret"]) < 6  # as in `KEY=id`
    return _has_secret_name(match) and _is_value(match) and not is_mere_word


def _is_named_literal(match: re.Match[str]) -> bool:
    return _is_named_value(match) and not re.fullmatch(IDENTIFIER, match["secret"])


def _is_sign_in_link(match: re.Match[str]) -> bool:
    return bool(re.search(_SIGN_IN, match["secret"]))


class Shape(NamedTuple):
    """The group `secret` of `pattern` is masked, or else all of its match."""

    needles: tuple[str, ...]  # One of these is in every match. Most text has none, and so meets no pattern.
    pattern: str
    confirms: Callable[[re.Match[str]], bool] = bool


def _key_shape(prefix: str, rest: str) -> Shape:
    # The prefix comes before the look-behind, so that the engine can skip ahead to it.
    literal = re.escape(prefix)
    return Shape((prefix,), rf"{literal}(?:(?<![\w-]{literal})|(?<=\\n{literal})){rest}")


SHAPES = (
    *(_key_shape(prefix, rest) for prefix, rest in KEY_SHAPES.items()),
    Shape(
        ("-----BEGIN",),
        rf"{_PEM}(?:(?>(?!-----)[\s\S]){{1,{LONGEST_SECRET}}}+-----END [A-Z ]{{1,50}}-----|(?:{_PEM_LINE})+)",
    ),
    Shape(_NAME_PARTS, rf"""{_NAME}=(?!=)(?P<secret>[^\s"'`\\]++)""", _is_named_value),
    Shape(_NAME_PARTS, rf"""{_NAME}=\\?(["'])(?P<secret>(?>(?!\\?\2).){{1,4096}}+)""", _is_named_value),
    Shape(_NAME_PARTS, f"{_NAME}{_IS}{_OPAQUE}", _is_named_literal),
    *(Shape((field,), f"{field}{_IS}{_OPAQUE}", _is_value) for field in _FIELDS),
    Shape(("Bearer",), f"Bearer {_OPAQUE}"),
    Shape(_AUTHORIZATION, rf"{_AUTHORIZES}(?i:basic|bearer|token|bot|api-?key|key) (?P<secret>[\w.~+/=:-]{{6,}})"),
    Shape(_AUTHORIZATION, _AUTHORIZES + _OPAQUE, _is_value),
    Shape(
        ("://",),
        rf"://[\w.~%+@-]{{0,200}}+:(?!\d*[/?#,])(?P<secret>(?:(?!://){_IN_URL}){{1,256}}?)@(?![^\s/@\"',]{{0,256}}@)",
        _is_value,
    ),
    Shape(("://",), r"://(?P<secret>(?=[A-Za-z_-]{0,40}\d)[\w-]{20,}+)(?::[\w-]*+)?@"),
    Shape(("://accounts.", "://antigravity.", "code_challenge="), rf"://(?P<secret>{_IN_URL}++)", _is_sign_in_link),
    Shape(
        ("://hooks.", "://discord"),
        r"://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{20,})",
    ),
    Shape(
        ("?", "&"),
        r"[?&](?i:(?:\w{0,20}_|api|x-amz-security-)?(?:token|secret)|(?:api[_-]?)?key|sig|(?:x-\w{3,4}-)?signature)="
        r"(?P<secret>[\w.~%+/=-]{8,})",
    ),
    Shape(("?", "&"), r"""[?&](?i:password|passwd|pwd)=(?P<secret>[^\s"'`\\&#]+)""", _is_value),
)
# What may yet become a match of a shape, when it ends a stream's last line. The group `secret` is held back.
UNFINISHED = (
    Shape(tuple(KEY_SHAPES), rf"(?:(?<![\w-])|(?<=\\n))(?:{'|'.join(map(re.escape, KEY_SHAPES))})[\w.-]*+\Z"),
    Shape(_NAME_PARTS, rf"""{_NAME}=\\?(["'])(?P<secret>(?>(?!\2).)*+)\Z""", _has_secret_name),
    Shape(_NAME_PARTS, rf"""{_NAME}{_IS}(?P<secret>[^\s"']*+)\Z""", _has_secret_name),
    Shape(_FIELDS, rf"(?:{'|'.join(_FIELDS)}){_IS}(?P<secret>[\w.~+/=-]*+)\Z"),
    Shape(("Bearer", *_AUTHORIZATION), rf"(?:Bearer |{_AUTHORIZES}(?:[\w-]{{3,7}} )?)(?P<secret>[\w.~+/=:-]*+)\Z"),
    Shape(("-----BEGIN",), r"-----BEGIN[A-Z ]{0,50}-{0,5}\Z"),
    Shape(("://",), r"://(?P<secret>\S*+)\Z"),
    Shape(("?", "&"), r"[?&][\w-]{1,40}+=(?P<secret>\S*+)\Z"),
)
UNFINISHED_PEM = Shape(("-----BEGIN",), rf"{_PEM}(?>(?!-----)[\s\S])*+(?:-----[A-Z ]{{0,54}}-{{0,4}})?\Z")
