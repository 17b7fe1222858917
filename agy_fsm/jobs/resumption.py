"""Opening a resumed run's account with what the earlier runs of its job have left changed."""

from dataclasses import replace
from pathlib import Path

from ..isolation import copies
from ..machine.job.memory import JobMemory
from ..machine.job.places import JobPlace
from ..machine.status import Status
from ..problem import REFUSED, Problem, call_on, invalid
from ..receipt.reader import header_of
from ..store.folders import RunFolder
from ..store.jobs import runs_of
from ..store.runs import stored_run
from .ended_run import EndedRun
from .inheritance import Inheritance
from .job import paths_in, sum_of_runs
from .journal import StoredJournal
from .ledger import Ledger
from .lineage import lineage_of

_EARLIER = "in an earlier turn,"


def take_over(folder: RunFolder, directory: Path) -> None:
    """Call it after the snapshot, and before agy starts."""
    header = header_of(folder)
    (runs, memory), inheritance = _earlier_runs(folder, directory), Inheritance()
    if standing := _not_applied(runs, memory) if header.posture.isolate else runs:
        inheritance = replace(
            inheritance,
            runs=tuple(run.folder.run_id for run in standing),
            findings=standing[-1].findings,
            ended_at=standing[-1].ended_at,
            edits_were_allowed=any(not run.posture.read_only for run in standing),
            unknown_because=_bring_forward(standing, memory, folder, directory),
        )
    inheritance.save(folder)


def _earlier_runs(folder: RunFolder, directory: Path) -> tuple[list[EndedRun], JobMemory]:
    """Those that started agy, and what their journal says of them."""
    header = header_of(folder)
    if copy := header.posture.isolate and copies.copy_holding(directory, folder.home):
        folders = copies.runs_in(copy, folder.home)
    else:
        first = stored_run(header.job)
        folders = runs_of(first) if first else []
    ended = [EndedRun(run) for run in folders if run.run_id != folder.run_id and run.receipt.exists()]
    if not (runs := [run for run in ended if run.launched]):
        return [], JobMemory()
    journal = StoredJournal(lineage_of(runs[-1].folder))
    # `resume` has looked already, but a command may have begun since.
    if journal.is_in_use or journal.memory.place in (JobPlace.UNFINISHED, JobPlace.DISCARDING):
        reason = "An apply, an undo or a discard of this job has not finished."
        raise Problem(Status.WORKSPACE_BUSY, reason, call=call_on("wait", runs[-1].folder.run_id))
    return runs, journal.memory


def _not_applied(runs: list[EndedRun], memory: JobMemory) -> list[EndedRun]:
    """A run that changed no file has no piece, and goes with the waiting ones before it, or that took it over."""
    waiting, with_pieces = {run for run, _ in memory.waiting}, {run for run, _ in memory.pieces}
    first = min(waiting, default=None)
    ids = [run.folder.run_id for run in runs]
    return [
        run
        for run, id_ in zip(runs, ids, strict=True)
        if id_ in waiting or (id_ not in with_pieces and first and (id_ > first or id_ in runs[-1].runs))
    ]


def _bring_forward(runs: list[EndedRun], memory: JobMemory, folder: RunFolder, directory: Path) -> str:
    """Returns why their changes are unknown, if they are."""
    try:
        stored = sum_of_runs(runs, lambda: folder.changes / "earlier")
    except Problem as problem:
        if problem.status == REFUSED:
            raise invalid(problem.reason, "Start a new run with the whole task.") from problem
        why = next((run.findings.unknown_because for run in runs if run.findings.unknown_because), problem.reason)
        return why if why.startswith(_EARLIER) else f"{_EARLIER} {why}"
    changes = (stored if memory.isolated else stored.only(paths_in(memory.landed))).changes
    Ledger(folder.changes, directory).bring_forward(changes, stored.folder)
    return ""
