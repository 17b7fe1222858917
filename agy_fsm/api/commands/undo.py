"""`undo`: taking a job's changes out of the workspace. Any run of a job names the whole job."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...jobs.advice import call_for
from ...jobs.transfers import set_aside_folder
from ...jobs.undo import Reversal
from ...machine.job.events import Apply, Undo
from ...machine.job.places import JobPlace
from ...request.values import Caller
from ...runner.observer import Observer
from ...text import Next, sample
from ..operation import JobCommand, did, some
from ..reply import Reply, verb


@verb
def undo(
    run: str,
    partial: bool = False,
    paths: Sequence[str] = (),
    cwd: Path | None = None,
    caller: Caller | None = None,
    observer: Observer | None = None,
) -> Reply:
    """Reverses the job's changes, or those of `paths`, and names what it could not.

    `partial` goes on without the files of which there is no copy.
    """
    with JobCommand(run, caller, observer) as held:
        job = held.job
        moving = job.memory.to_undo(job.id) & (job.memory.landed | job.memory.doubtful)
        held.accept(command := Undo(job.id, held.paths(paths, cwd, moving, private=True), partial))
        reversal = Reversal(job, command, held.is_stopped)
        held.carry_out(command, reversal.effects)
        return _undone(held, reversal, command)


def _undone(held: JobCommand, reversal: Reversal, command: Undo) -> Reply:
    job, aside = held.job, set_aside_folder(held.job)
    reason, step = did("Reversed", reversal.written, "undo"), Next()
    if reversal.can_be_reapplied:
        step = Next("To reverse this:", call_for(Apply(job.id, command.paths), held.run_id, job.root))
    if command.paths and job.state is JobPlace.PARTLY_APPLIED:
        reason += " The rest of the job is still applied."
    if aside.exists():
        replaced = f"in {sample(reversal.set_aside)} " if reversal.set_aside else ""
        reason += f" What was replaced {replaced}may have been the user's, and is kept at set_aside."
        if replaced and not job.is_isolated and len(reversal.written) > len(reversal.set_aside):
            reason += " So is all else that was replaced."
    if left := [*reversal.still_changed, *reversal.unkept]:
        reason += f" Still changed: {sample([*map(_subject, left)])}."
    if reversal.still_changed or not reversal.unkept_is_only_built:
        step = Next("Tell the user what is still changed.")
    if reversal.git_commands:
        step = Next(f"Undo writes no ref. Ask the user whether to run each git_command, in order, in {job.root}.")
    keys = held.keys(
        changed_files=len(reversal.written),
        set_aside=str(aside) if aside.exists() else "",
        unproven=some(reversal.unproven),
        still_changed=[*some(reversal.still_changed), *reversal.unkept] or "",
        git_command=reversal.git_commands or "",
        reason=reason,
        next=step,
        status="UNDONE",
    )
    return Reply(keys)


def _subject(line: str) -> str:
    """What a line of `still_changed` is about, without its details."""
    return re.split(r": | \(", line)[0]
