"""Taking a job's lines out of a text that someone else has edited since.

A three-way merge gives up where two edits touch, as when each side appends a line. Here every line has one author,
so there is always an answer: the job's lines that are still there are taken out, and the other's lines all stay.
"""

import io
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..workspace.git import git

_HUNK_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class _Edit(NamedTuple):
    """Puts `lines` in place of the lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[bytes]


def without_job(before: bytes, after: bytes, edited: bytes) -> bytes:
    """What `edited` would be if the job had never turned `before` into `after`."""
    job_lines = _split(after)
    theirs = list(_edits(after, edited))
    reversals = [single for edit in _edits(after, before) for single in _line_by_line(edit)]
    rewritten = {number for edit in theirs for number in range(edit.start, edit.end)}
    their_lines_at: defaultdict[int, list[Counter[bytes]]] = defaultdict(list)
    for edit in theirs:
        tally = Counter(edit.lines)
        for place in range(edit.start, edit.end + 1):
            their_lines_at[place].append(tally)

    dropped = set(rewritten)
    inserted: defaultdict[int, list[bytes]] = defaultdict(list)
    for edit in theirs:
        inserted[edit.start] += edit.lines
    for reversal in reversals:
        written = range(reversal.start, reversal.end)
        dropped.update(written)
        if written and rewritten.issuperset(written):
            continue  # They have replaced all that the job wrote here.
        nearby = [*their_lines_at[reversal.start], *their_lines_at[reversal.end]]
        restored = [line for line in reversal.lines if not _claim(line, nearby)]
        if written:
            inserted[reversal.start] += restored
        else:
            inserted[reversal.start][:0] = restored

    result: list[bytes] = []
    for number in range(len(job_lines) + 1):
        result += inserted.get(number, [])
        if number < len(job_lines) and number not in dropped:
            result.append(job_lines[number])
    return _join(result)


def _claim(line: bytes, tallies: list[Counter[bytes]]) -> bool:
    """Whether they have put this line back themselves. Each of their lines counts once."""
    for tally in tallies:
        if tally[line] > 0:
            tally[line] -= 1
            return True
    return False


def _line_by_line(edit: _Edit) -> list[_Edit]:
    """Splits an edit that keeps the number of lines, so that each line can have its own fate."""
    if edit.end - edit.start != len(edit.lines):
        return [edit]
    return [_Edit(number, number + 1, [line]) for number, line in enumerate(edit.lines, edit.start)]


def _edits(old: bytes, new: bytes) -> Iterator[_Edit]:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "old").write_bytes(old)
        Path(scratch, "new").write_bytes(new)
        # Naming a git directory that does not exist keeps the config of any repository around the folder out of it.
        command = ("--git-dir=none", "diff", "--no-index", "--text", "--unified=0", "old", "new")
        output = git(*command, cwd=Path(scratch), accept=(0, 1)).stdout
    new_lines = _split(new)
    for header in _HUNK_HEADER.finditer(output):
        start, end = _span(header[1], header[2])
        first, last = _span(header[3], header[4])
        yield _Edit(start, end, new_lines[first:last])


def _span(first: bytes, count: bytes | None) -> tuple[int, int]:
    """Git counts from one, leaves out a count of one, and names an empty span by the line before it."""
    length = 1 if count is None else int(count)
    start = int(first) - 1 if length else int(first)
    return start, start + length


def _split(text: bytes) -> list[bytes]:
    return io.BytesIO(text).readlines()


def _join(lines: list[bytes]) -> bytes:
    """Only the last line may go without a line end."""
    ended = [line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1]]
    return b"".join([*ended, *lines[-1:]])
