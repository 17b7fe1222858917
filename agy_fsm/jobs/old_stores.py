"""What releases 0.1.0 and 0.2.0 knew of `apply` and `undo`, as the one event with which a journal takes it over.

They kept files in a run's folder, which are read here and never changed:

    applied       the id of the run whose `apply` brought this isolated run's changes
    landings/N    what each `apply` wrote; or if it has no `transfer.json`, what its check made of those files
    checks/N      what else changed during a check
    undone        the paths that `undo` passed over, for a run that worked in place
    unsettled     an `apply` or an `undo` was stopped half-way; so does `undo/` say

0.1.0 noted nothing for a run that worked in place, so there the workspace itself is asked.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..machine.job.events import NO_FILE, Adopted, Transfer
from ..machine.job.memory import JobMemory, Pieces
from ..problem import Problem
from ..receipt.reader import header_of
from ..store.folders import RunFolder
from ..store.jobs import job_of
from ..store.journals import JournalFolder
from .ended_run import EndedRun
from .lineage import OLD_MARKS
from .presence import still_in


def adoption(runs: Sequence[EndedRun], memory: JobMemory, journal: JournalFolder) -> tuple[Adopted, float] | None:
    """The event for these runs, which the memory has just noted, and the time of their newest mark."""
    last, folders = runs[-1], [run.folder for run in runs]
    marked = folders if memory.isolated else folders[-1:]
    times = [mark.stat().st_mtime for run in marked for name in OLD_MARKS if (mark := run.path / name).exists()]
    landings = tuple(_of_a_copy(folders, memory) if memory.isolated else _in_place(last, memory, journal))
    halted = [run for run in marked if (run.path / "unsettled").exists() or (run.path / "undo").exists()]
    doubtful = _pieces_of(halted, memory)
    half_done = Transfer(job_of(halted[-1]), doubtful) if doubtful else None
    checks = tuple(record for run in folders for record in _records(run, "checks"))
    if (landings, half_done, checks) == (memory.landings, None, ()):
        return None
    return Adopted(job_of(last.folder), landings, half_done, checks), max(times, default=0)


def _of_a_copy(runs: Sequence[RunFolder], memory: JobMemory) -> Iterator[Transfer]:
    marks = {run: mark.read_text().partition(" ")[0] for run in runs if (mark := run.path / "applied").exists()}
    for applier in runs:
        if pieces := _pieces_of([run for run, by in marks.items() if by == applier.run_id], memory):
            yield from _landings(applier, pieces) or [Transfer(job_of(applier), pieces)]


def _in_place(run: EndedRun, memory: JobMemory, journal: JournalFolder) -> Sequence[Transfer]:
    if landings := _landings(run.folder, memory.pieces):
        return landings
    if (undone := run.folder.path / "undone").exists():
        left = set(json.loads(undone.read_bytes()))
    elif header_of(run.folder).format == 1:
        left = _found_in_workspace(run, journal, {path for _, path in memory.pieces})
    else:
        return memory.landings
    pieces = frozenset(piece for piece in memory.pieces if piece[1] in left)
    return [Transfer(job_of(run.folder), pieces)] if pieces else []


def _found_in_workspace(run: EndedRun, journal: JournalFolder, paths: set[str]) -> set[str]:
    with suppress(Problem, OSError), journal.new_scratch() as scratch:
        stored, workspace = run.job_changes, Path(run.posture.workspace)
        if workspace.is_dir():
            return {NO_FILE, *still_in(stored, stored.changes.root(workspace), Path(scratch))}
    return paths


def _landings(run: RunFolder, pieces: Pieces) -> list[Transfer]:
    landings: list[Transfer] = []
    for record in _records(run, "landings"):
        if landings and not (run.path.parent / record / "transfer.json").exists():
            landings[-1] = replace(landings[-1], rewrites=record)
        else:
            landings.append(Transfer(job_of(run), pieces, record))
    return landings


def _records(run: RunFolder, kind: str) -> list[str]:
    return sorted(f"{run.run_id}/{kind}/{listing.parent.name}" for listing in run.path.glob(f"{kind}/*/changes.json"))


def _pieces_of(runs: Sequence[RunFolder], memory: JobMemory) -> Pieces:
    ids = {run.run_id for run in runs}
    return frozenset(piece for piece in memory.pieces if piece[0] in ids)
