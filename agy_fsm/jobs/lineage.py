"""Which runs share a journal: those of one job, or of all the jobs in one isolated copy."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..frozen import Frozen
from ..isolation import copies
from ..problem import Problem
from ..receipt.reader import header_of, history_of
from ..store import claims
from ..store.folders import RunFolder
from ..store.jobs import runs_of
from ..store.journals import JournalFolder

FIRST_FORMAT_WITH_JOURNALS = 3
OLD_MARKS = ("applied", "landings", "checks", "undone", "unsettled", "undo")  # see old_stores.py


class Lineage(Frozen):
    journal: JournalFolder
    runs: tuple[RunFolder, ...]  # oldest first
    copy: Path | None = None


def lineage_of(folder: RunFolder) -> Lineage:
    runs = runs_of(folder)
    if not (copy := _copy_of(runs[-1])):
        return Lineage(JournalFolder(runs[0]), tuple(runs))
    together = {run for run in (*runs, *copies.runs_in(copy, runs[-1].home)) if run.receipt.exists()}
    maker = RunFolder.within(runs[-1].home, copy.name)
    journal = JournalFolder(maker if maker in together else runs[0])
    return Lineage(journal, tuple(sorted(together, key=lambda run: run.run_id)), copy)


def live_in(runs: Sequence[RunFolder]) -> RunFolder | None:
    """One of these that goes on; or a resume of one, which reads that run before it joins its job."""
    ids = {run.run_id for run in runs}
    for run in claims.live_runs():
        with suppress(Problem):
            if header_of(run).continues in ids:
                return run
    return next((run for run in runs if run.is_live()), None)


def predates_journals(run: RunFolder) -> bool:
    return header_of(run).format < FIRST_FORMAT_WITH_JOURNALS


def _copy_of(run: RunFolder) -> Path | None:
    header = header_of(run)
    if not (header.posture.isolate and run.is_stored):
        return None
    made = (place / run.run_id for place in copies.places_in(run.home))
    if copy := next(filter(Path.is_dir, made), None):  # That spares reading the whole receipt.
        return copy
    directory = history_of(run).directory
    return copies.copy_holding(Path(directory), run.home) if directory else None
