"""The shells in which agy runs commands: how each splits a line, and which of its commands only read."""

import os
import re
from typing import NamedTuple


class Shell(NamedTuple):
    readers: tuple[str, ...]  # what `--allow read-only` stands for
    quoted: str  # a pattern, as are the next two
    blank: str
    unread: str  # syntax that may run something or that we do not follow, in a word with `'` for each quoted part
    no_files: tuple[str, ...]  # A redirect to one of these writes nothing.


# A rule covers a command with any arguments, so no reader has an option that names a program to run. That rules out
# find, sed, awk, xargs, rg (--pre), sort (--compress-program), git grep (-O) and ForEach-Object. It also leaves out
# tree, uniq and file, which can write a file, and git's commands that both list and change, such as branch and tag.
GIT_READERS = ("status", "ls-files", "ls-tree", "rev-parse", "log", "show", "diff", "blame")
CMDLETS = (
    *("Get-ChildItem", "Get-Item", "Get-Location", "Test-Path", "Resolve-Path", "ls", "dir", "pwd"),
    *("Get-Content", "Compare-Object", "cat", "Select-String"),
    *("Select-Object", "Where-Object", "Sort-Object", "Measure-Object", "Format-Table", "Format-List", "Out-String"),
)
_GIT = tuple(f"git {command}" for command in GIT_READERS)

SH = Shell(
    readers=("ls", "pwd", "stat", "du", "cat", "head", "tail", "nl", "wc", "cut", "grep", "diff", *_GIT),
    quoted=r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""",
    blank=r"[ \t\r]+|\\\n|\#[^\n]*",
    unread=r"[`{]|\$[\[_']",  # Braces make more words.
    no_files=("/dev/null", "/dev/stdout", "/dev/stderr"),
)
POWERSHELL = Shell(
    readers=(*CMDLETS, *_GIT),
    quoted=r"""'[^'\u2018-\u201b]*'|"[^"\u201c-\u201e]*\"""",  # A typographic quote ends a string too.
    blank=r"[ \t]+|\#[^\r\n]*",
    # Also a comment or an argument that begins within a word, a here-string, splatting, and `--%`.
    unread=r"[`{#\u2018-\u201e]|^'+[^',]|\$[\[_']|(?<![\w.])@|--%",
    no_files=("$null",),
)
SHELL = POWERSHELL if os.name == "nt" else SH


def as_pattern(words: str) -> str:
    """The target of a rule that matches these very words, in the form that agy takes for regular expressions."""
    return "regex:" + re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", words)
