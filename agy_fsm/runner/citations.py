"""Holding the citations in a plan run's answer against the files. It warns, and never changes the verdict."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from ..agy.citations import Citation, citations_in, names_a_file
from ..agy.host import state_folder
from ..machine.warnings import Warn
from ..paths import is_within, typed
from ..receipt.history import History
from ..report.handoff import answer_of
from ..report.publication import Publication
from ..text import counted, listed
from ..workspace.git import Uncomparable
from ..workspace.listing import list_files

MOST_CITATIONS, MOST_NAMED = 1000, 10
_LONGEST_ANSWER = 1_000_000  # characters, which is more than a model writes in a turn
_LONGEST_FILE = 64 * 1024 * 1024


def with_citations_checked(publication: Publication, prompt: str) -> Publication:
    cited, answer = _CitedFiles(publication.history, prompt), answer_of(publication.status, publication.history).text
    is_structured = not publication.history.response and publication.history.run.terms.posture.json_schema
    marked, document = cited.marked(answer), cited.marked(publication.document)
    if not cited.false:
        return publication
    text = f"The answer cites what does not exist, so check its other claims too: {listed([*cited.false], MOST_NAMED)}."
    warnings = {**publication.warnings, Warn.FALSE_CITATION.code: text}
    return replace(publication, marked_answer="" if is_structured else marked, document=document, warnings=warnings)


class _CitedFiles:
    def __init__(self, history: History, prompt: str) -> None:
        self._history, self._prompt = history, prompt
        self._directory = Path(history.directory or history.run.terms.posture.workspace)
        self._seen_at = history.seen_at or str(self._directory)
        self._folders = [self._directory, *map(Path, history.run.terms.posture.add_dirs)]
        self._lengths: dict[Path, int] = {}
        self.false: dict[str, None] = {}  # each citation that was marked, with its mark

    def marked(self, text: str) -> str:
        """The text, with a mark after each citation of a file or a line that does not exist."""
        pieces, position, searched = [], 0, text[:_LONGEST_ANSWER]
        for citation in islice(citations_in(searched, [self._seen_at, *map(str, self._folders)]), MOST_CITATIONS):
            with suppress(OSError, ValueError, Uncomparable):  # What cannot be looked at is not called false.
                if flaw := self._flaw(citation):
                    self.false[f"{citation.path}{f':{citation.line}' if citation.line else ''} ({flaw})"] = None
                    pieces += [text[position : citation.end], f" [agy-fsm: {flaw}]"]
                    position = citation.end
        return "".join([*pieces, text[position:]]) if pieces else text

    def _flaw(self, citation: Citation) -> str:
        if re.match(r"[\\/]{2}", citation.path) and not citation.path.startswith(self._seen_at):
            return ""  # To look at a share is to sign in to its server.
        longest = -1
        for file in self._meant_by(typed(citation.path).replace("\\", "/")):
            if not citation.line or (longest := max(longest, self._length(file))) >= citation.line:
                return ""
        if longest >= 0:
            return f"the file has {counted(longest, 'line')}"
        return "no such file" if self._is_meant_as_a_file(citation) and not self._was_given(citation) else ""

    def _is_meant_as_a_file(self, citation: Citation) -> bool:
        if not names_a_file(citation.path):
            return False
        kind = Path(citation.path).suffix
        return not citation.is_loose or bool(
            re.fullmatch(r"[\w.~-]*(/[\w.-]+)+", citation.path) or any(file.suffix == kind for file in self._files)
        )

    def _meant_by(self, path: str) -> Iterator[Path]:
        """A model often gives only the end of a path, which may fit several files."""
        if Path(path).is_relative_to(self._seen_at):
            yield from filter(os.path.exists, [self._directory / Path(path).relative_to(self._seen_at)])
            return
        own_folder = state_folder() / "brain" / self._history.run.conversation
        yield from filter(os.path.exists, (folder / path for folder in (*self._folders, own_folder)))
        if names_a_file(path):
            ending = re.sub(r"^(?:[ab]/|[./]*/)", "", path)  # as a diff, an import or a link writes it
            yield from (file for file in self._files if file.as_posix().endswith((f"/{ending}", f" {ending}")))

    @cached_property
    def _files(self) -> list[Path]:
        return [folder / name for folder in self._folders for name in list_files(folder, sys.maxsize)[0]]

    def _length(self, file: Path) -> int:
        """In lines. Only a file in the exposed folders is opened, and any other is taken to be long enough."""
        if file not in self._lengths:
            self._lengths[file] = sys.maxsize
            is_exposed = any(is_within(file, folder) for folder in self._folders)
            if is_exposed and file.is_file() and file.stat().st_size <= _LONGEST_FILE:
                with open(file, encoding="latin-1") as lines:
                    self._lengths[file] = sum(1 for _ in lines)
        return self._lengths[file]

    def _was_given(self, citation: Citation) -> bool:
        """Whether it is an attachment or a file in an attached diff; or, without a line, just what the task named."""
        where = r"(?m)^(---|\+\+\+|Attachment) .*" if citation.line else ""
        return bool(re.search(where + re.escape(citation.path), self._prompt))
