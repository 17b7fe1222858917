"""What a command line says about writing. It is read as a shell would split it, and nothing in it is run."""

import os
import re
from collections.abc import Iterator

from .permissions import READ_ONLY_COMMANDS

_ON_WINDOWS = os.name == "nt"  # where agy's shell is PowerShell, and a backslash is part of a path
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""" if _ON_WINDOWS else r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""", re.DOTALL)
_WORD = rf"""(?:{_QUOTED.pattern}|[^\s'";|&<>()])++"""
_TOKEN = re.compile(
    rf"""(?P<blank>[ \t\r]+|\\\n|\#[^\n]*)
    |(?P<redirect>(?P<operator>&>>?|\d*(?:<<<|<<-?|<[>&]?|>[>|&]?))[ \t]*(?P<target>{_WORD}))
    |(?P<separator>[;|&\n])
    |(?P<word>{_WORD})
    |(?P<unknown>.)""",
    re.VERBOSE | re.DOTALL,
)
_SUBSTITUTION = re.compile(r"`|\$[({\[]")
_NO_FILES = ("$null", "nul") if _ON_WINDOWS else ("/dev/null", "/dev/stdout", "/dev/stderr")
_READERS = [command.split() for command in READ_ONLY_COMMANDS]
# A variable may hold any of these options.
_WRITING_GIT_OPTION = re.compile(r"--(output|output=.*|ext-diff|textconv)|\$.+|-.*\$.+", re.DOTALL)


def only_reads(line: str) -> bool:
    """Whether each part is of the `read-only` set, with no redirect into a file. What cannot be parsed may write."""
    parts: list[list[str]] = [[]]
    for token in _tokens(line):
        if token["unknown"] or _opens_here_document(token) or _file_written_by(token):
            return False
        if _may_run_something(token["word"] or token["target"] or ""):
            return False
        if token["separator"]:
            parts.append([])
        elif token["word"]:
            parts[-1].append(_unquoted(token["word"]))
    return any(parts) and all(map(_is_reader, filter(None, parts)))


def redirect_targets(line: str) -> list[str]:
    """The files that the line's redirects write, without their quotes. `~` and variables stay as they are typed."""
    return list(dict.fromkeys(filter(None, map(_file_written_by, _tokens(line)))))


def _tokens(line: str) -> Iterator[re.Match[str]]:
    """Without the text of here-documents, which is data."""
    position, awaited = 0, []
    while token := _TOKEN.match(line, position):
        yield token
        position = token.end()
        if _opens_here_document(token):
            awaited.append(_unquoted(token["target"]))
        while awaited and token[0] == "\n":
            closing = re.compile(rf"(?m)^\t*{re.escape(awaited.pop(0))}\r?$").search(line, position)
            position = closing.end() if closing else len(line)


def _opens_here_document(token: re.Match[str]) -> bool:
    return (token["operator"] or "").lstrip("0123456789") in ("<<", "<<-")


def _file_written_by(token: re.Match[str]) -> str:
    if ">" not in (token["operator"] or ""):
        return ""
    target = _unquoted(token["target"])
    is_descriptor = token["operator"].endswith("&") and re.fullmatch(r"\d+-?|-", target)
    return "" if is_descriptor or os.path.normcase(target) in _NO_FILES else target


def _may_run_something(word: str) -> bool:
    """A substitution does, also between double quotes. So may braces: a block in PowerShell, more words in bash."""
    in_double_quotes = (quoted for quoted in _QUOTED.findall(word) if quoted.startswith('"'))
    return any(map(_SUBSTITUTION.search, in_double_quotes)) or bool(re.search(r"[`{]|\$[\[_]", _QUOTED.sub("_", word)))


def _is_reader(words: list[str]) -> bool:
    if words[0] == "git" and any(map(_WRITING_GIT_OPTION.fullmatch, words)):
        return False
    return any(words[: len(reader)] == reader for reader in _READERS)


def _unquoted(word: str) -> str:
    return _QUOTED.sub(lambda quoted: quoted[0][1:].strip("\n") if quoted[0][0] == "\\" else quoted[0][1:-1], word)
