"""Opening a resumed run's account with what the earlier runs of its job have left changed."""

from dataclasses import replace
from pathlib import Path

from ..isolation import copies
from ..problem import REFUSED, Problem, invalid
from ..receipt.reader import header_of
from ..store.folders import RunFolder
from ..store.jobs import runs_of
from ..store.runs import stored_run
from . import marks
from .composition import files_of, with_files
from .ended_run import EndedRun
from .inheritance import Inheritance
from .job import sum_of_runs
from .ledger import Ledger

_EARLIER = "in an earlier turn,"


def take_over(folder: RunFolder, directory: Path) -> None:
    """Call it after the snapshot, and before agy starts."""
    resumed = stored_run(header_of(folder).continues)
    runs = [run for run in map(EndedRun, _earlier_runs(folder, directory)) if run.launched]
    sources = dict.fromkeys(filter(None, [resumed, *(run.folder for run in runs)]))
    shelves = [shelf for run in sources for shelf in (run.shelf, run.late_shelf)]
    inheritance = Inheritance(secret_sources=tuple(str(shelf.patch) for shelf in shelves))
    if standing := [run for run in runs if not marks.is_applied(run.folder) or not run.posture.isolate]:
        inheritance = replace(
            inheritance,
            runs=tuple(run.folder.run_id for run in standing),
            findings=standing[-1].findings,
            ended_at=standing[-1].ended_at,
            edits_were_allowed=any(not run.posture.read_only for run in standing),
            unknown_because=_bring_forward(standing, folder, directory),
        )
    inheritance.save(folder)


def _earlier_runs(folder: RunFolder, directory: Path) -> list[RunFolder]:
    header = header_of(folder)
    if copy := header.posture.isolate and copies.copy_holding(directory, folder.home):
        runs = copies.runs_in(copy, folder.home)
    else:
        first = stored_run(header.job)
        runs = runs_of(first) if first else []
    return [run for run in runs if run.run_id != folder.run_id and run.receipt.exists()]


def _bring_forward(runs: list[EndedRun], folder: RunFolder, directory: Path) -> str:
    """Returns why their changes are unknown, if they are."""
    try:
        stored = sum_of_runs(runs, lambda: folder.changes / "earlier")
    except Problem as problem:
        if problem.status == REFUSED:
            raise invalid(problem.reason, "Start a new run with the whole task.") from problem
        why = next((run.findings.unknown_because for run in runs if run.findings.unknown_because), problem.reason)
        return why if why.startswith(_EARLIER) else f"{_EARLIER} {why}"
    changes = stored.changes
    if marks.is_undone(runs[-1].folder):
        files, left = files_of(changes), marks.passed_over_by_undo(runs[-1].folder)
        changes = with_files(changes, {path: files[path] for path in left})
    Ledger(folder.changes, directory).bring_forward(changes, stored.folder)
    return ""
