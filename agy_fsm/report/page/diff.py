"""A patch as rows to colour. It reads git's format only, which is what a run stores."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

MOST_FILES, MOST_ROWS, MOST_ROWS_OF_A_FILE, LONGEST_ROW = 2_000, 20_000, 2_000, 1_000
_HUNK = re.compile(rb"@@ -(\d{1,12})(?:,\d+)? \+(\d{1,12})(?:,\d+)? @@")
_KINDS = {b"new file mode": "added", b"deleted file mode": "deleted", b"rename from ": "renamed"}
_NOTES = {
    b"new file mode 120000": "a link",
    b"new file mode 100755": "executable",
    b"new mode 100755": "made executable",
    b"new mode": "mode changed",
    b"GIT binary patch": "binary",
}


class Row(NamedTuple):
    kind: str  # added, removed, context or hunk
    old: int | str
    new: int | str
    text: str


@dataclass
class FileDiff:
    path: str
    kind: str = "modified"
    renamed_from: str = ""
    notes: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    rows_left_out: int = 0


@dataclass
class Diff:
    files: list[FileDiff] = field(default_factory=list)
    files_left_out: int = 0


def parse(patch: Iterable[bytes]) -> Diff:
    """`patch` yields lines. A line of a hunk begins with a sign, so no file's content can pass for a header."""
    diff, room = Diff(), MOST_ROWS
    file, in_hunk, old, new = FileDiff(""), False, 0, 0
    for line in (line.removesuffix(b"\n") for line in patch):
        if line.startswith(b"diff --git "):
            file, in_hunk = FileDiff(_path_in(line.removeprefix(b"diff --git "))), False
            if len(diff.files) < MOST_FILES:
                diff.files.append(file)
            else:
                diff.files_left_out += 1
            continue
        if hunk := _HUNK.match(line):
            in_hunk, old, new = True, int(hunk[1]), int(hunk[2])
            row = Row("hunk", "", "", _text(line))
        elif not in_hunk:
            _note_header(file, line)
            continue
        elif line.startswith(b"+"):
            row, new, file.added = Row("added", "", new, _text(line)), new + 1, file.added + 1
        elif line.startswith(b"-"):
            row, old, file.removed = Row("removed", old, "", _text(line)), old + 1, file.removed + 1
        elif line.startswith(b"\\"):
            row = Row("hunk", "", "", _text(line))
        else:
            row, old, new = Row("context", old, new, _text(line)), old + 1, new + 1
        if room and len(file.rows) < MOST_ROWS_OF_A_FILE:
            file.rows.append(row)
            room -= 1
        else:
            file.rows_left_out += 1
    return diff


def _note_header(file: FileDiff, line: bytes) -> None:
    file.kind = next((kind for start, kind in _KINDS.items() if line.startswith(start)), file.kind)
    if line.startswith(b"rename from "):
        file.renamed_from = _unquoted(line.removeprefix(b"rename from "))
    elif line.startswith(b"rename to "):
        file.path = _unquoted(line.removeprefix(b"rename to "))
    elif note := next((note for start, note in _NOTES.items() if line.startswith(start)), ""):
        file.notes.append(note)


def _path_in(names: bytes) -> str:
    """The two names are equally long unless the file was renamed, and then a later line gives its path."""
    return _unquoted(names[len(names) // 2 + 1 :]).removeprefix("b/")


def _unquoted(name: bytes) -> str:
    """Git puts a name with unusual characters in quotes, with C's escapes."""
    if re.fullmatch(rb'"([^\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*"', name):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name.decode(errors="backslashreplace")


def _text(line: bytes) -> str:
    text = line[: 4 * LONGEST_ROW + 1].decode(errors="backslashreplace")
    if len(text) > LONGEST_ROW:
        return f"{text[:LONGEST_ROW]} … (a line of {len(line):,} bytes)"
    return text.removesuffix("\r") + "^M" if text.endswith("\r") else text
