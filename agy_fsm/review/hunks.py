"""Reading the diff that agy was given: which lines of each file it shows, and which it removed."""

import re
from collections import defaultdict
from typing import NamedTuple

_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,(\d+))? @@.*\n")


class Hunk(NamedTuple):
    shown: range  # of the file's lines as they are now
    old_start: int
    old_lines: list[str]
    removed: set[int]  # by their old numbers


def hunks_by_file(patch: str) -> dict[str, list[Hunk]]:
    """A renamed file has its hunks under both names."""
    found = defaultdict[str, list[Hunk]](list)
    for part in re.split(r"(?m)^diff --git ", patch):
        header, *rest = _HUNK.split(part)
        hunks = [_hunk(*rest[index : index + 4]) for index in range(0, len(rest), 4)]
        for name in {_unquoted(name)[2:] for name in re.findall(r'(?m)^(?:---|\+\+\+) ("?[ab]/[^\t\n]*)', header)}:
            found[name] += hunks
    return dict(found)


def _hunk(old_start: str, new_start: str, new_count: str | None, body: str) -> Hunk:
    old = [line for line in body.split("\n") if line.startswith((" ", "-"))]
    removed = {number for number, line in enumerate(old, int(old_start)) if line.startswith("-")}
    shown = range(int(new_start), int(new_start) + int(new_count or 1))
    return Hunk(shown, int(old_start), [line[1:] for line in old], removed)


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a string of C."""
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape", "replace").encode("latin-1", "replace").decode(errors="replace")
