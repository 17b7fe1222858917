"""The simple commands of a shell line, a script or a Makefile's target, as far as reading them can tell."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

_OPERATORS = "();|&\n"
_KEYWORDS = {"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "export"}
_PREFIXES = {"call", "command", "env", "exec", "nice", "nohup", "time", "timeout", "xvfb-run"}
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}|%(\w+)%" if os.name == "nt" else r"\$(\w+)|\$\{(\w+)\}")
_MAKE_VARIABLE = re.compile(r"(?<!\$)\$[({](\w+)[)}]")


class Command(NamedTuple):
    assignments: dict[str, str]
    words: list[str]
    optional: bool  # it may not be reached, or its failure is expected
    piped: bool  # another command reads its output


def commands(text: str) -> list[Command]:
    """Empty if the text cannot be read."""
    text = re.sub(r"(?m)^\s*#.*|\\\n| \d?>&\d", "", re.sub(r"\$\(pwd\)|`pwd`", "${PWD}", text))
    lexer = shlex.shlex(text, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    lexer.escape = "" if os.name == "nt" else "\\"
    try:
        tokens = [*lexer, ";"]
    except ValueError:
        return []
    found: list[Command] = []
    words: list[str] = []
    open_conditions, guarded = 0, False
    for token in tokens:
        if not token or token.strip(_OPERATORS):
            words.append(token)
        elif words:
            open_conditions += (words[0] in ("if", "case")) - (words[0] in ("fi", "esac"))
            found.append(_command(words, guarded or open_conditions > 0 or "||" in token, token.strip() == "|"))
            guarded = "&&" in token and (guarded or words[0] in ("[", "[[", "test"))
            words = []
    return found


def only_assigns(script: str) -> bool:
    """Whether it holds settings, and no command."""
    found = commands(of_windows_script(script, PurePath()))
    return bool(found) and not any(command.words for command in found)


def of_windows_script(text: str, folder: PurePath) -> str:
    """A batch file or a PowerShell script in `folder`, spelt so that `commands` finds what it starts."""
    text = re.sub(r"(?i)%~dp0|\$PSScriptRoot[\\/]?", lambda _: f"{folder}/", text).replace("\\", "/")
    text = re.sub(r"(?im)^[ \t@]*(rem\b|::|echo\b|write-).*|[\^`]\r?\n", "", text)
    text = re.sub(r"""(?im)^[ \t@]*set +"?(\w+)=([^"\r\n]*)"?""", r'\1="\2"', text)
    text = re.sub(r"(?i)%CD%", "${PWD}", text)
    condition = r"if +(/i +)?(not +)?((exist|defined|errorlevel) +\S+|\S+==\S+)"
    return re.sub(rf"(?im)^[ \t@]*({condition} +)?(call +)?|(?<=cd) +/d\b", "", text)


def expanded(word: str, env: Mapping[str, str]) -> str:
    """With `~` and the variables that are known filled in."""
    word = _VARIABLE.sub(lambda match: env.get(match[match.lastindex or 0], match[0]), word)
    return re.sub(r"^~(?=/|$)", lambda match: env.get("HOME", match[0]), word)


def name_of(program: str) -> str:
    """Without its folder, its version and the ending that Windows gives it: `python` for `/bin/python3.12`."""
    return re.sub(r"(?<=[a-z])[\d.]*(\.exe|\.cmd|\.bat)?$", "", os.path.basename(program).lower())


def recipes(makefile: str, arguments: Sequence[str], folder: str) -> Iterator[str]:
    """The lines that `make` would run in `folder`, those of prerequisites first."""
    rules = rules_of(expanded_makefile(makefile, arguments, folder))

    def lines_for(target: str) -> Iterator[str]:
        needs, lines = rules.pop(target, ([], ""))
        for needed in needs:
            yield from lines_for(needed)
        yield from (line.lstrip("\t @+-").replace("$$", "$") for line in lines.splitlines())

    default = [target for target in rules if not target.startswith(".")][:1]
    for target in [word for word in arguments if word in rules] or default:
        yield from lines_for(target)


def expanded_makefile(makefile: str, arguments: Sequence[str], folder: str) -> str:
    makefile = makefile.replace("\\\n", " ")
    variables = {"CURDIR": folder, "MAKE": "make", "RM": "rm -f"}
    variables |= re.findall(r"(?m)^(?:export +)?(\w+) *[:?]*= *(.*)", makefile)
    variables |= {match[1]: match[2] for match in map(_ASSIGNMENT.fullmatch, arguments) if match}
    for _ in range(3):  # Variables are often made of others.
        makefile = _MAKE_VARIABLE.sub(lambda match: variables.get(match[1], "${UNKNOWN}"), makefile)
    return makefile


def rules_of(makefile: str) -> dict[str, tuple[list[str], str]]:
    """Each target's prerequisites and recipe."""
    rows = re.findall(r"(?m)^([^\s#=:][^=:\n]*):(?!=)(.*)\n((?:\t.*\n?)*)", makefile)
    return {target: (needs.split(), lines) for targets, needs, lines in rows for target in targets.split()}


def _command(words: list[str], optional: bool, piped: bool) -> Command:
    assignments, after_prefix = {}, False
    while words:
        if assignment := _ASSIGNMENT.fullmatch(words[0]):
            assignments[assignment[1]] = assignment[2]
        elif words[0].lower() in _PREFIXES:
            after_prefix = True
        elif words[0] not in _KEYWORDS and not (after_prefix and re.match(r"-|\d", words[0])):
            break
        words = words[1:]
    return Command(assignments, words, optional, piped)
