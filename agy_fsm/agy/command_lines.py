"""What a command line says about writing. It is read as its shell would split it, and nothing in it is run."""

import re
from collections.abc import Iterator
from functools import cache

from .shells import POWERSHELL, SHELL, Shell

_SUBSTITUTION = re.compile(r"`|\$[({\[]")
# A variable may hold any of these options.
_WRITING_GIT_OPTION = re.compile(r"--(output|output=.*|ext-diff|textconv)|\$.+|-.*\$.+", re.DOTALL)


def only_reads(line: str, shell: Shell = SHELL) -> bool:
    """Whether each part is of the `read-only` set, with no redirect into a file. What cannot be parsed may write."""
    parts: list[list[str]] = [[]]
    for token in _tokens(line, shell):
        if token["unknown"] or _opens_here_document(token) or _file_written_by(token, shell):
            return False
        if _may_run_something(token["word"] or token["target"] or "", shell):
            return False
        if token["separator"]:
            parts.append([])
        elif token["word"]:
            parts[-1].append(_unquoted(token["word"], shell))
    return any(parts) and all(_is_reader(words, shell) for words in parts if words)


def redirect_targets(line: str, shell: Shell = SHELL) -> list[str]:
    """The files that the line's redirects write, without their quotes. `~` and variables stay as they are typed."""
    return list(dict.fromkeys(filter(None, (_file_written_by(token, shell) for token in _tokens(line, shell)))))


@cache
def _token(shell: Shell) -> re.Pattern[str]:
    word = rf"""(?>{shell.quoted}|[^\s'";|&<>()])++"""
    operator = r"[\d*]?>[>&]?" if shell is POWERSHELL else r"&>>?|\d*(?:<<<|<<-?|<[>&]?|>[>|&]?)"
    return re.compile(
        rf"""(?P<blank>{shell.blank})
        |(?P<redirect>(?P<operator>{operator})[ \t]*(?P<target>{word}))
        |(?P<separator>[;|&\r\n])
        |(?P<word>{word})
        |(?P<unknown>.)""",
        re.VERBOSE | re.DOTALL,
    )


def _tokens(line: str, shell: Shell) -> Iterator[re.Match[str]]:
    """Without the text of here-documents, which is data."""
    position, awaited = 0, []
    while token := _token(shell).match(line, position):
        yield token
        position = token.end()
        if _opens_here_document(token):
            awaited.append(_unquoted(token["target"], shell))
        while awaited and token[0] == "\n":
            closing = re.compile(rf"(?m)^\t*{re.escape(awaited.pop(0))}\r?$").search(line, position)
            position = closing.end() if closing else len(line)


def _opens_here_document(token: re.Match[str]) -> bool:
    return (token["operator"] or "").lstrip("0123456789") in ("<<", "<<-")


def _file_written_by(token: re.Match[str], shell: Shell) -> str:
    if ">" not in (token["operator"] or ""):
        return ""
    target = _unquoted(token["target"], shell)
    is_descriptor = token["operator"].endswith("&") and re.fullmatch(r"\d+-?|-", target)
    # In quotes, `$null` is a file's name.
    is_no_file = (token["target"].lower() if shell is POWERSHELL else target) in shell.no_files
    return "" if is_descriptor or is_no_file else target


def _may_run_something(word: str, shell: Shell) -> bool:
    """A substitution does, also between double quotes."""
    quoted = re.compile(shell.quoted, re.DOTALL)
    in_double_quotes = (text for text in quoted.findall(word) if text.startswith('"'))
    return any(map(_SUBSTITUTION.search, in_double_quotes)) or bool(re.search(shell.unread, quoted.sub("'", word)))


def _is_reader(words: list[str], shell: Shell) -> bool:
    spelling = str.lower if shell is POWERSHELL else str
    if spelling(words[0]) == "git" and any(map(_WRITING_GIT_OPTION.fullmatch, words)):
        return False
    if shell is POWERSHELL and spelling(words[0]) == "git" and '"' in "".join(words):
        return False  # Windows PowerShell hands such a quote on unescaped, so that it can begin another argument.
    readers = (reader.split() for reader in shell.readers)
    return any(spelling(words[0]) == spelling(name) and words[1 : 1 + len(rest)] == rest for name, *rest in readers)


def _unquoted(word: str, shell: Shell) -> str:
    def content(quoted: re.Match[str]) -> str:
        return quoted[0][1:].strip("\n") if quoted[0][0] == "\\" else quoted[0][1:-1]

    return re.sub(shell.quoted, content, word, flags=re.DOTALL)
