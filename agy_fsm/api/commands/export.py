"""`export`: a job's evidence, with its statement and its report, in a folder that can be handed over."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ... import files
from ...jobs.job import opened
from ...jobs.journal import timestamp
from ...jobs.lineage import lineage_of
from ...jobs.presence import conditions_of, unresolved
from ...jobs.secrets import secrets_of_job
from ...machine.job.places import JobPlace
from ...machine.status import Status
from ...masking import mask_within
from ...problem import Problem, call_on, invalid
from ...receipt import bundle
from ...receipt.artifacts import CheckedFile, Condition, condition_of, digest_of, files_in, location
from ...receipt.journal import JOURNAL
from ...receipt.masked_copy import MaskedCopies
from ...receipt.opinion import Opinion, as_reason, of_exported_run, of_run
from ...receipt.reader import header_of
from ...report import page
from ...report.page.job_view import JobView
from ...store import jobs
from ...store.folders import RunFolder
from ...store.runs import find_run
from ...text import counted, sample
from ...workspace.comparing import git_changes
from ...workspace.git import Uncomparable
from ..reply import Reply, verb
from .status import standing_of


@verb
def export(run: str, directory: str) -> Reply:
    """Any run names its whole job. Evidence that disagrees is exported as it is, marked, and gives exit code 1."""
    folders = jobs.runs_of(find_run(run))
    for folder in folders:
        header_of(folder)  # which refuses a file that is no receipt
        if (folder.is_live() or lineage_of(folder).journal.is_in_use()) and standing_of(
            folder
        ).outcome is Status.RUNNING:
            reason = f"Run {folder.run_id} has not ended yet, or a command is at work on its job."
            raise Problem(Status.RUNNING, reason, call=call_on("wait", folder.run_id))
    notices: list[str] = []
    with secrets_of_job(folders[-1]), _filling(directory) as target:
        runs, copies = {}, MaskedCopies(target)
        for number, folder in enumerate(folders, 1):
            place = files.make_folder(target / bundle.run_folder(number))
            notices += _copy_run(folder, place, copies)
            runs[place.name] = of_exported_run(place / bundle.RECEIPT)
        objections = list(bundle.objections_to(runs))
        if job := _view_of_job(folders[-1], target, copies):
            objections += bundle.objections_to_journal(job.journal, runs.values())
        files.write_private(target / bundle.REPORT, page.render(target, runs, objections, job, copies.masked))
        files.write_private(target / bundle.STATEMENT, bundle.statement_of(target, runs, copies.masked))
    reason = f"Wrote the evidence of {counted(len(runs), 'run')}."
    if masked := [name for name, masks in copies.masked.items() if masks]:
        reason += f" A secret is masked in {sample(masked)}."
    step = (
        "Show the user report_path. Whoever gets the folder checks it with `audit DIR --sha256` and statement_sha256."
    )
    if objections:
        reason += f" It disagrees with its own record: {as_reason(objections)}"
        step = "Tell the user that the evidence was altered, or is incomplete."
    keys = {
        "export_path": str(target),
        "report_path": str(target / bundle.REPORT),
        "statement_path": str(target / bundle.STATEMENT),
        "statement_sha256": digest_of(target / bundle.STATEMENT),
        "job_state": _state(job) if job else "",
        "reason": reason,
        "next": step,
        "status": "EVIDENCE_DIFFERS" if objections else "EXPORTED",
    }
    return Reply(keys, 1 if objections else 0, notices=notices)


@contextmanager
def _filling(directory: str) -> Iterator[Path]:
    """The folder, which is new or empty, and which is left as it was found if the export fails."""
    advice = "Give -o a folder that is new or empty."
    if not directory.strip():
        raise invalid("-o names no folder.", advice)
    target = Path(os.path.realpath(os.path.expanduser(directory)))
    nearest = next(filter(os.path.lexists, (target, *target.parents)))
    if not nearest.is_dir():
        raise invalid(f"{nearest} is a file, and no folder.", advice)
    if nearest == target and os.listdir(target):
        raise invalid(f"{target} is not empty, and nothing in it was touched.", advice)
    files.make_folder(target)
    try:
        yield target
    except BaseException:
        for place in target.glob(bundle.run_folder("*")):
            shutil.rmtree(place, ignore_errors=True)
        with suppress(OSError):
            for name in (bundle.REPORT, JOURNAL):
                (target / name).unlink(missing_ok=True)
            if nearest != target:
                target.rmdir()
        raise


def _view_of_job(folder: RunFolder, target: Path, copies: MaskedCopies) -> JobView | None:
    """Writes the journal, as it stands now, and looks at the workspace. None if agy never started."""
    try:
        with opened(folder) as job:
            if not job.journal.entries and not job.journal.damage:
                return None
            journal = copies.write_journal(job.journal, job.journal.folder.read()[0], target / JOURNAL)
            view = JobView(job.id, journal, timestamp(datetime.now(UTC)))
            with suppress(Problem, OSError, Uncomparable):  # The page then says only what the journal does.
                judged = job.last.job_changes
                view = replace(view, changes=judged.changes)
                view = replace(view, conflicts=tuple(unresolved(job.journal, job.id, job.root)))
                on_disk = conditions_of(judged, job.root, job.scratch())
                git = [] if job.is_isolated else judged.changes.git
                moved = {change.what for change in git_changes.still_changed(job.root, git)}
                view = replace(view, on_disk=on_disk, git_restored=frozenset({change.what for change in git} - moved))
            return mask_within(view)
    except Problem:  # A receipt that cannot be read is among the objections.
        return None


def _state(job: JobView) -> JobPlace:
    return JobPlace.UNFINISHED if job.journal.damage else job.journal.memory.state(job.job)


def _copy_run(folder: RunFolder, place: Path, copies: MaskedCopies) -> list[str]:
    """Copies the receipt and its files, and returns a notice for each that was left out for being another's."""
    opinion, notices, format = of_run(folder), [], header_of(folder).format
    for file in (*opinion.files, *_written_afterwards(folder, opinion)):
        if file.condition in (Condition.ELSEWHERE, Condition.MISSING, Condition.UNREADABLE):
            continue
        if _belongs_to_the_run(file, folder):
            copies.copy(Path(file.path), place / file.name, format)
        else:
            notices.append(f"{file.path} is no longer the {file.role} of run {opinion.run_id}, so it was left out.")
    copies.copy_receipt(folder.receipt, place / bundle.RECEIPT, format)
    return notices


def _written_afterwards(folder: RunFolder, opinion: Opinion) -> Iterator[CheckedFile]:
    """The patch and handoff of an abandoned run, which its receipt cannot know."""
    if folder.is_stored and not opinion.audit.trail.published and not opinion.audit.problem:
        for name, artifact in files_in(standing_of(folder).report):
            path = location(artifact, folder)
            yield CheckedFile(name, artifact.role, str(path), "", condition_of(path, ""))


def _belongs_to_the_run(file: CheckedFile, folder: RunFolder) -> bool:
    """Anything may have taken the place of an `--output` file since, and must not be handed over as evidence."""
    path = Path(file.path)
    if file.condition is Condition.MATCHES or not folder.is_stored or path.resolve().is_relative_to(folder.home):
        return True
    return file.role == "handoff" and folder.run_id.encode() in path.read_bytes()
