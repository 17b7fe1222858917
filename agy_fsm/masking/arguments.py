"""Credentials in a command's options, in headers, and in settings whose names are not in capitals."""

import re

from .shapes import HARMLESS_VALUE, IDENTIFIER, Shape

_ENDINGS = ("token", "secret", "password", "passwd", "passphrase", "pass", "pwd", "key", "auth")
_SPELLED = tuple(spelling for ending in _ENDINGS for spelling in (ending, ending.title(), ending.upper()))
# The match begins at the end of the name, so that the engine can skip ahead to it.
_SET = rf"""(?P<name>{"|".join(_SPELLED)})(?P<sign>\\?["']? ?[:=] ?| )(?>Bearer |Basic )?+"""
_QUOTED = r"""\\?(?P<quote>["'])(?P<secret>(?>(?!\\?(?P=quote)).){1,4096}+)"""
_BARE = r"""(?P<secret>[^\s"'`\\=-][^\s"'`\\]*+)"""
_SECRET_NAME = (
    r"(?i)(?:token|secret|passw(?:or)?d|passphrase|[._-](?:pass|pwd|auth)"
    r"|(?:api|access|secret|private|auth|license|signing|encryption|master|subscription|functions)[._-]?key)$"
)
_SWITCH = r"--(?:no|ask|with|show|use|prompt|reset|skip|print|generate|require)-"
# What follows an option in a sentence about it, or in its usage line.
_PROSE = (
    r"(?:an?|and|are|arguments?|as|be|but|can|cannot|flags?|for|from|has|if|in|instead|is|must|needs|not|of|on|options?"
    r"|or|requires|should|string|that|the|to|was|when|will|with|TEXT|ARG|STRING|[A-Z_]*(?:TOKEN|PASSWORD|KEY|SECRET))\W*"
    r"|\[.*"
)
# Options that take a credential only in these programs.
_LOGIN = r"""(?: -[A-Za-z]{0,6}[uU] ?| --(?:proxy-)?user[ =]| -a )"""
_HTTP_CLIENT = r"\b(?:curl|https?|xh)(?:\.exe)? "
_SHORT_OPTIONS = {
    " -p": r"\b(?:mysql\w*|mariadb[\w-]*|sshpass|7za?) ",
    " -p ": r"\b(?:sshpass|mongo\w*|login) ",
    " -a ": r"\bredis-cli ",
}
_SHORT_OPTION = r"(?P<option> -[pa] ?)"
_REACH = 250  # characters before a match in which its name or its program is sought; a stream keeps that many


def is_telling(value: str) -> bool:
    """Whether a guess is sure enough to be masked elsewhere too."""
    is_made_up = re.search(r"(?i)test|dummy|fake|example|^[./~$]", value)
    return len(value) >= 8 and not is_made_up and not re.fullmatch(IDENTIFIER, value)


def _before(match: re.Match[str], end: int) -> str:
    return match.string[max(0, end - _REACH) : end]


def _name_in(match: re.Match[str]) -> str:
    backwards = re.match(r"[\w.-]*", _before(match, match.end("name"))[::-1])
    return backwards[0][::-1] if backwards else ""


def _has_secret_name(match: re.Match[str]) -> bool:
    name = _name_in(match)
    return name == "--pass" or bool(re.search(_SECRET_NAME, name))


def _is_credential(match: re.Match[str]) -> bool:
    if not _has_secret_name(match) or HARMLESS_VALUE.match(value := match["secret"]):
        return False
    name, sign, is_quoted = _name_in(match), match["sign"], "quote" in match.re.groupindex
    if re.fullmatch(r"--[\w-]+", name) and sign in ("=", " "):
        return not re.match(_SWITCH, name) and (sign == "=" or not re.fullmatch(_PROSE, value))
    if sign.startswith(":") and "-" in name:  # a header
        return not re.fullmatch(_PROSE, value)
    if name.isupper() and name.isidentifier():  # shapes.py has the variables.
        return False
    is_opaque = bool(re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[^\s()\[\]{}]{6,}", value.rstrip(",;)}")))
    if sign == " ":  # as in `config set NAME VALUE`
        return is_opaque and bool(re.search(r"\b(?:config|set)\b.* \S*[._]\S*$", _before(match, match.end("name"))))
    if not is_quoted and re.match(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*[(\[]|[a-z_]+(?:\.[a-z_]\w*)+\W*$", value):  # code
        return False
    if sign == "=" and "." in name and not name.startswith(("self.", "this.")):
        return True
    is_password = bool(re.search(r"(?i)passw|passphrase", name)) and " " not in value
    return is_opaque or (is_password and (is_quoted or (sign == "=" and bool(re.fullmatch(r"[a-z]{9,}", value)))))


def _follows(program: str, match: re.Match[str]) -> bool:
    command = re.split(r"(?<!\\)\n|[|;] |&&", _before(match, match.start()))[-1]
    return bool(re.search(program, command + " "))


def _is_login(match: re.Match[str]) -> bool:
    return _follows(_HTTP_CLIENT, match) and not HARMLESS_VALUE.match(match["secret"])


def _is_short_option(match: re.Match[str]) -> bool:
    program = _SHORT_OPTIONS.get(match["option"])
    return program is not None and _follows(program, match) and not HARMLESS_VALUE.match(match["secret"])


_LOGINS, _OPTIONS = ("curl", "http ", "https ", "xh "), (" -p", " -a ")
_COOKIES = r"""ookie: (?P<secret>[\w.-]{1,100}+%s)"""
_USER = r"""[^\s"':]{0,200}+:"""
SHAPES = (
    Shape(_SPELLED, _SET + _QUOTED, _is_credential),
    Shape(_SPELLED, _SET + _BARE, _is_credential),
    Shape(_LOGINS, rf"""{_LOGIN}(?P<quote>["']){_USER}(?P<secret>(?>(?!(?P=quote)).){{1,4096}}+)""", _is_login),
    Shape(_LOGINS, _LOGIN + _USER + _QUOTED, _is_login),
    Shape(_LOGINS, rf"""{_LOGIN}{_USER}(?!//)(?P<secret>[^\s"'`\\]++)""", _is_login),
    Shape(_OPTIONS, _SHORT_OPTION + _QUOTED, _is_short_option),
    Shape(_OPTIONS, _SHORT_OPTION + _BARE, _is_short_option),
    Shape(("ookie: ",), _COOKIES % r"""=[^\r\n"'`\\]++"""),
)
_OPEN = r"""(?P<secret>\\?"[^"]*+|\\?'[^']*+|\S*+)\Z"""
UNFINISHED = (
    Shape(_SPELLED, _SET + _OPEN, _has_secret_name),
    Shape(_LOGINS, rf"{_LOGIN}(?:{_USER})?{_OPEN}"),
    Shape(_OPTIONS, _SHORT_OPTION + _OPEN),
    Shape(("ookie: ",), _COOKIES % r"""(?:=[^"'`\\]*+)?\Z"""),
)
