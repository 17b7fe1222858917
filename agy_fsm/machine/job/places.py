"""Where a job can be: at rest, or in the middle of an `apply`, an `undo` or a `discard`."""

from enum import StrEnum


class JobPlace(StrEnum):
    UNAPPLIED = "unapplied"
    WRITING = "writing"
    CHECKING = "checking"
    APPLIED = "applied"
    PARTLY_APPLIED = "partly-applied"
    ROLLING_BACK = "rolling-back"
    UNDOING = "undoing"
    UNFINISHED = "unfinished"
    DISCARDING = "discarding"
    DISCARDED = "discarded"


SETTLED = (JobPlace.UNAPPLIED, JobPlace.PARTLY_APPLIED, JobPlace.APPLIED)
WORKING = (JobPlace.WRITING, JobPlace.CHECKING, JobPlace.ROLLING_BACK, JobPlace.UNDOING, JobPlace.DISCARDING)

MEANINGS = {
    JobPlace.UNAPPLIED: "None of the job's changes is in the workspace.",
    JobPlace.WRITING: "`apply` works out what each file must become, and writes it.",
    JobPlace.CHECKING: "The files are written, and the command of `apply --verify` runs.",
    JobPlace.APPLIED: "All of the job's changes were made in the workspace, and none has been undone.",
    JobPlace.PARTLY_APPLIED: "Some of the job's changes are in the workspace, and some are not.",
    JobPlace.ROLLING_BACK: "The check did not pass, so the files are put back.",
    JobPlace.UNDOING: "`undo` works out what each file must become, and writes it.",
    JobPlace.UNFINISHED: "A command stopped half-way. Each file is whole, but may have the job's change or not.",
    JobPlace.DISCARDING: "The job's copy and the files kept for it are being removed.",
    JobPlace.DISCARDED: "The job's changes can no longer be applied. Its record stays.",
}
