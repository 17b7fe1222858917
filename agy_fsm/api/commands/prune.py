"""`prune`: removing old jobs, each whole or not at all. A link in the store is never followed."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...isolation import copies
from ...jobs.ended_run import EndedRun
from ...jobs.job import opened
from ...jobs.left_in_copy import LeftInCopy
from ...jobs.leftovers import changed_through_links
from ...jobs.lineage import live_in
from ...jobs.state import state_of
from ...machine.job.places import JobPlace
from ...machine.status import Status
from ...problem import Problem, call_on, unwritable
from ...request.durations import duration
from ...store import jobs
from ...store.folders import RunFolder
from ...store.homes import homes
from ...store.journals import JournalFolder
from ...store.removal import folders_in, remove
from ...store.runs import all_runs
from ...text import Next, bounded
from ..reply import Reply, verb

MOST_NAMED = 30
_DOOMED = "pruned-"  # in front of the name of a run's folder, while it is being removed


@dataclass
class _Sorted:
    """The runs that are old enough, by what becomes of them."""

    to_remove: list[list[RunFolder]] = field(default_factory=list)  # in groups that go together
    live: list[RunFolder] = field(default_factory=list)
    unapplied: list[RunFolder] = field(default_factory=list)
    failed: list[RunFolder] = field(default_factory=list)
    states: dict[str, JobPlace] = field(default_factory=dict)  # of the unapplied jobs, by their last runs


@verb
def prune(older_than: str, dry_run: bool = False) -> Reply:
    """Removes the jobs that ended longer ago than that, unless they hold isolated work that is not applied."""
    old = _sort(cutoff=time.time() - duration("--older-than", older_than, days=True) / 1000)
    aside = [str(path) for group in old.to_remove for run in group for path in sorted(run.path.glob("set-aside*"))]
    removed = 0 if dry_run else _remove_all(old)
    for run in old.failed:
        if not os.access(run.path.parent, os.W_OK):
            raise unwritable(f"{run.home} cannot be written here.")
    keys = {
        "removed": removed,
        "would_remove": _ids([run for group in old.to_remove for run in group]) if dry_run else "",
        "would_remove_set_aside" if dry_run else "removed_set_aside": bounded(aside, MOST_NAMED) or "",
        "kept_live": _ids(old.live),
        "kept_unapplied": _ids(old.unapplied),
        "kept_job": bounded([f"{run} job_state={state}" for run, state in old.states.items()], MOST_NAMED) or "",
        "failed": _ids(old.failed),
        "next": _next_after(old),
        "status": Status.ERROR if old.failed else "DRY_RUN" if dry_run else "PRUNED",
    }
    return Reply(keys, 1 if old.failed else 0)


def _next_after(old: _Sorted) -> Next:
    if old.failed:
        return Next(f"Ask the user to remove the failed runs from {old.failed[0].path.parent}.")
    if unfinished := [run for run, state in old.states.items() if state is JobPlace.UNFINISHED]:
        return Next("An unfinished job stays. For how to finish it:", call_on("status", unfinished[-1]))
    if old.unapplied:
        return Next(
            "Work that is not applied stays until `discard`. To look at some:",
            call_on("diff", old.unapplied[-1].run_id),
        )
    return Next()


def _sort(cutoff: float) -> _Sorted:
    copy_of = {run: copy for home in homes() for copy in _copies_in(home) for run in copies.runs_in(copy, home)}
    groups: dict[Path | str, list[RunFolder]] = {}
    runs = [run for run in all_runs() if not run.path.parent.is_symlink()][::-1]
    # The runs in one copy build on each other's work, so they go together even if they are several jobs.
    copy_of_job = {jobs.job_of(run): copy_of[run] for run in runs if run in copy_of}
    for run in runs:
        job = jobs.job_of(run)
        groups.setdefault(copy_of_job.get(job, job), []).append(run)
    old = _Sorted()
    for key, group in groups.items():
        try:
            if any(_last_written(run) > cutoff for run in group):
                continue
            if live_in(group) or any(JournalFolder(run).is_in_use() for run in group):
                old.live += group
            elif state := _state_if_kept(group, in_copy=isinstance(key, Path)):
                old.unapplied += group
                old.states[group[-1].run_id] = state
            else:
                old.to_remove.append(group)
        except OSError:
            old.failed += group
    return old


def _last_written(run: RunFolder) -> float:
    return os.lstat(run.receipt if run.receipt.exists() else run.path).st_mtime


def _state_if_kept(group: list[RunFolder], in_copy: bool) -> JobPlace | None:
    """The state of a job that is unfinished, or whose isolated work or kept files exist nowhere else."""
    if not in_copy:
        with suppress(Problem):  # A receipt that cannot be read keeps nothing.
            if state_of(group[0]).place is JobPlace.UNFINISHED:
                return JobPlace.UNFINISHED
        return None
    with suppress(Problem):
        launched = [run for run in group if EndedRun(run).launched]
        for last in reversed({jobs.job_of(run): run for run in launched}.values()):
            with opened(last) as job:
                waiting = job.memory.to_apply(job.id) if job.state is not JobPlace.DISCARDED else frozenset()
                if job.state is JobPlace.UNFINISHED or (waiting and job.changes().changes.files):
                    return job.state
                if job.state is not JobPlace.DISCARDED and (LeftInCopy(job).work or changed_through_links(job)):
                    return job.state
        return None
    return JobPlace.UNAPPLIED  # What cannot be read may be work.


def _remove_all(old: _Sorted) -> int:
    handoffs: dict[str, list[Path]] = {}
    for file in (file for home in homes() for group in folders_in(home / "conversations") for file in group.glob("*")):
        handoffs.setdefault(file.name.rpartition("-")[0], []).append(file)
    removed = 0
    for group in old.to_remove:
        try:
            doomed = _take_out_of_store(group)
            for run in group:
                for path in (*handoffs.get(run.run_id, []), run.staging):
                    remove(path)
            for path in doomed:
                remove(path)
        except OSError:
            old.failed += group
        else:
            removed += len(group)
    for home in homes():
        for leftover in _leftovers_in(home):
            with suppress(OSError):
                remove(leftover)
        for conversation in folders_in(home / "conversations"):
            with suppress(OSError):  # Only an empty one goes.
                conversation.rmdir()
    return removed


def _take_out_of_store(group: list[RunFolder]) -> list[Path]:
    """Renames the folders of all the runs or of none, so that a removal that fails leaves no half of a job."""
    moved: dict[Path, Path] = {}
    try:
        for run in group:
            moved[run.path] = run.path.rename(run.path.with_name(_DOOMED + run.run_id))
    except OSError:
        for place, doomed in moved.items():
            doomed.rename(place)
        raise
    return list(moved.values())


def _leftovers_in(home: Path) -> Iterator[Path]:
    """What belongs to no run any more."""
    yield from (folder for folder in folders_in(home / "runs") if folder.name.startswith(_DOOMED))
    for copy in _copies_in(home):
        if not any(run.path.exists() for run in (RunFolder.within(home, copy.name), *copies.runs_in(copy, home))):
            yield copy
    for job in folders_in(home / "jobs"):
        if not any(RunFolder.within(home, name).path.exists() for name in (job.name, *os.listdir(job))):
            yield job


def _ids(runs: list[RunFolder]) -> str:
    return ",".join(run.run_id for run in runs)


def _copies_in(home: Path) -> list[Path]:
    return [copy for place in copies.places_in(home) for copy in folders_in(place)]
