"""Holding each of agy's findings against the files and the diff. It never changes the verdict."""

import json
import os
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..codec import decode
from ..machine.facts import Review, ReviewFinding
from ..masking.contents import text_of
from ..paths import is_within
from ..receipt.history import History
from ..receipt.reader import header_of
from ..store.folders import RunFolder
from ..store.runs import stored_run
from .hunks import Hunk, hunks_by_file
from .question import SCHEMA, SEVERITIES
from .quotes import Passage, readings_of

LARGEST_FILE = 64 * 1024**2
REMOVED, OUTSIDE = "The diff removed this, and the line is the old file's.", "This is outside the diff."
_LIKELIEST_FIRST = ("", REMOVED, OUTSIDE)


class _Place(NamedTuple):
    lines: range
    note: str


def review_in(folder: RunFolder, history: History) -> Review | None:
    """None unless the run is a review of changes, and has a valid answer."""
    run = history.run
    if run.terms.posture.json_schema != SCHEMA or not (run.findings and run.findings.structured_output_path):
        return None
    assert history.result
    answer, files = json.loads(history.result.structured), ReviewedFiles(history, _diff_given_to(folder))
    claims = (decode(ReviewFinding, each | {"line": int(each["line"]), "note": ""}) for each in answer["findings"])
    confirmed, unconfirmed = list[ReviewFinding](), list[ReviewFinding]()
    for claim in sorted(claims, key=lambda claim: SEVERITIES.index(claim.severity)):
        finding, holds = files.checked(claim)
        (confirmed if holds else unconfirmed).append(finding)
    return Review(answer["summary"], tuple(confirmed), tuple(unconfirmed))


def _diff_given_to(folder: RunFolder) -> str:
    """A turn that recovers a review answers for the diff of the run that began it."""
    while (earlier := header_of(folder).continues) and earlier < folder.run_id and (run := stored_run(earlier)):
        folder = run
    file = folder.attachment(1)
    return file.read_bytes().decode(errors="replace") if file.exists() else ""


class ReviewedFiles:
    def __init__(self, history: History, diff: str) -> None:
        self._directory, self._hunks = Path(history.directory), hunks_by_file(diff)
        self._seen_at = Path(history.seen_at or history.directory).as_posix()
        self._passages: dict[str, Passage | None] = {}

    def checked(self, claim: ReviewFinding) -> tuple[ReviewFinding, bool]:
        """The finding with its true place, or with the reason why it has none; and whether it has one."""
        path = self._meant_by(claim.file)
        hunks = self._hunks.get(path, [])
        try:
            passage = self._passage(path)
        except (OSError, ValueError):
            return replace(claim, note="The file could not be read."), False
        if not (passage or hunks):
            return replace(claim, note="The workspace has no such file."), False
        for quote in readings_of(claim.quote):
            if places := [*_places_of(quote, passage, hunks)]:
                return _placed(replace(claim, file=path), places), True
        return replace(claim, note="The quote is not in the file, and the diff did not remove it."), False

    def _meant_by(self, file: str) -> str:
        """Its path from the workspace, if it is given in full or as the diff's headers have it."""
        if file in self._hunks:
            return file
        path = posixpath.normpath(file.strip().replace("\\", "/").removeprefix(f"{self._seen_at}/"))
        is_from_header = path.startswith(("a/", "b/")) and path not in self._hunks and path[2:] in self._hunks
        return path[2:] if is_from_header and not os.path.lexists(self._directory / path) else path

    def _passage(self, path: str) -> Passage | None:
        if path not in self._passages:
            file = self._directory / path
            if Path(path).anchor or not (is_within(file, self._directory) and file.is_file()):
                return None
            if file.stat().st_size > LARGEST_FILE:
                raise ValueError("it is too large")
            self._passages[path] = Passage(text_of(file.read_bytes()).split("\n"))
        return self._passages[path]


def _places_of(quote: str, passage: Passage | None, hunks: list[Hunk]) -> Iterator[_Place]:
    shown = {line for hunk in hunks for line in hunk.shown}
    for lines in passage.places_of(quote) if passage else ():
        yield _Place(lines, OUTSIDE if shown.isdisjoint(lines) else "")
    for hunk in hunks:
        old = Passage(hunk.old_lines, hunk.old_start).places_of(quote) if hunk.removed else ()
        yield from (_Place(lines, REMOVED) for lines in old if not hunk.removed.isdisjoint(lines))


def _placed(claim: ReviewFinding, places: list[_Place]) -> ReviewFinding:
    def doubt(place: _Place) -> tuple[bool, int, int]:
        return claim.line not in place.lines, _LIKELIEST_FIRST.index(place.note), abs(place.lines[0] - claim.line)

    lines, note = min(places, key=doubt)
    if claim.line in lines:
        return replace(claim, note=note)
    return replace(claim, line=lines[0], note=f"{note} The line is corrected from {claim.line}.".lstrip())
