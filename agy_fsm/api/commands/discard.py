"""`discard`: giving up what is not applied of a job."""

from ...jobs.advice import described
from ...jobs.discard import Removal
from ...jobs.left_in_copy import LeftInCopy
from ...jobs.leftovers import changed_through_links
from ...jobs.lineage import live_in
from ...machine.job.events import Discard
from ...machine.job.guards import builds_on, leaves_only_the_copy
from ...machine.job.places import JobPlace
from ...machine.status import Status
from ...problem import REFUSED, Problem, call_on
from ...request.values import Caller
from ...text import Next, sample
from ..operation import JobCommand
from ..reply import Reply, verb


@verb
def discard(run: str, caller: Caller | None = None) -> Reply:
    """Removes the job's copy and the files kept for it. Its receipts, its patch and its journal stay."""
    try:
        with JobCommand(run, caller, None, patience=0) as held:
            return _discard(held)
    except Problem as problem:
        if problem.status not in (Status.RUNNING, Status.WORKSPACE_BUSY):
            raise
        raise Problem(
            REFUSED, f"{problem.reason} A live job is not discarded.", "Repeat this after:", problem.call
        ) from problem


def _discard(held: JobCommand) -> Reply:
    job, command = held.job, Discard(held.job.id)
    if live := live_in(job.lineage.runs):
        raise Problem(
            Status.RUNNING, f"Run {live.run_id} goes on with this job's files.", call=call_on("wait", live.run_id)
        )
    if job.state is JobPlace.DISCARDED:
        return Reply(held.keys(reason="The job was discarded already.", next=Next(), status="DISCARDED"))
    work = LeftInCopy(job).work if job.state is JobPlace.APPLIED and leaves_only_the_copy(job.memory, command) else []
    if job.state is not JobPlace.UNFINISHED and not work:
        _refuse_if_wanted(held)
    held.accept(command)
    _refuse_if_it_holds_the_last_copy(held)
    removal = Removal(job)
    held.carry_out(command, removal.effects)
    reason = "Gave up the job's changes"
    if work:
        reason = f"Gave up what no patch holds ({sample(work)}); the job's applied changes stay in the workspace"
    elif job.state is JobPlace.PARTLY_APPLIED:
        reason += " that were not applied; the others stay in the workspace, and `undo` still reverses them"
    if job.lineage.copy:
        reason += (
            ". Its copy is removed"
            if removal.copy_removed
            else ". Its copy stays, for an earlier job that is not applied"
        )
    return Reply(held.keys(reason=f"{reason}. Its record stays until `prune`.", next=Next(), status="DISCARDED"))


def _refuse_if_it_holds_the_last_copy(held: JobCommand) -> None:
    job = held.job
    if job.memory.place is not JobPlace.DISCARDING and (changed := changed_through_links(job)):
        reason = f"Nothing was changed. Through a link, the job changed the real {sample(changed)}."
        raise Problem(REFUSED, reason, "Only its kept files can restore that, so first:", call_on("undo", held.run_id))


def _refuse_if_wanted(held: JobCommand) -> None:
    memory = held.job.memory
    if not (waiting := memory.own(held.job.id) & memory.waiting):
        reason = (
            "Nothing was changed. All that is left of the job is in the workspace, and `discard` leaves that alone."
        )
        raise Problem(
            REFUSED,
            reason,
            *described(held.job.journal, held.job.last.folder)[1]
            or ("To take it out first:", call_on("undo", held.run_id)),
        )
    if later := builds_on(memory, waiting):
        reason = f"Nothing was changed. Run {later} builds on this job's changes, and is not applied either."
        raise Problem(REFUSED, reason, "If that is not wanted, it goes first:", call_on("discard", later))
