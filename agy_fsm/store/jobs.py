"""Which runs make up a job. A job is named by its first run, and a run that continues no other is a job alone."""

from contextlib import suppress

from .. import files
from .folders import RUN_ID, RunFolder
from .homes import homes
from .runs import stored_run


def join(folder: RunFolder, job: str) -> None:
    """Notes that this run continues that job."""
    files.write_private(folder.job_mark, job)
    (files.make_folder(folder.home / "jobs" / job) / folder.run_id).touch(0o600)


def job_of(folder: RunFolder) -> str:
    with suppress(OSError, ValueError):
        if folder.is_stored and RUN_ID.fullmatch(job := folder.job_mark.read_text()):
            return job
    return folder.run_id


def runs_of(folder: RunFolder) -> list[RunFolder]:
    """The runs of this run's job, oldest first. One that was refused before agy started has joined none."""
    if not folder.is_stored:
        return [folder]
    job = job_of(folder)
    later = {mark.name for home in homes() for mark in (home / "jobs" / job).glob("*")}
    found = (folder if run_id == folder.run_id else stored_run(run_id) for run_id in {job, folder.run_id, *later})
    return sorted(filter(None, found), key=lambda run: run.run_id)


def latest(folder: RunFolder) -> RunFolder:
    return runs_of(folder)[-1]
