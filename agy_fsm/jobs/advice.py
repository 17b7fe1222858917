"""What a journal means for the host: what has become of the job, and the command that follows from that."""

from contextlib import suppress
from pathlib import Path

from ..machine.facts import Call
from ..machine.job.events import NO_FILE, Apply, Checked, Discard, Undo, Worked
from ..machine.job.places import JobPlace
from ..problem import Problem, call_on
from ..receipt.operations import Operation, effective_operations_in
from ..receipt.reader import header_of
from ..store.folders import RunFolder
from ..store.jobs import job_of, latest
from ..text import Next, sample
from .ended_run import EndedRun
from .journal import StoredJournal
from .presence import unresolved


def described(journal: StoredJournal, folder: RunFolder) -> tuple[str, Next | None]:
    """A sentence, and what to do next. There is neither if nothing was done to the job since its last run."""
    run, job = folder.run_id, job_of(folder)
    if journal.damage:
        news = f"The job's journal disagrees at line {journal.damage.row}, so where its changes are is not known."
        return news, Next("Tell the user; for the details:", call_on("audit", run))
    operations = effective_operations_in(journal)
    if journal.is_in_use:
        return f"The job's `{operations[-1].verb}` is at work.", Next(call=call_on("wait", run))
    if (place := journal.memory.state(job)) is JobPlace.UNFINISHED:
        return _unfinished(operations[-1], journal, folder)
    later = journal.entries[operations[-1].number :] if operations else []
    if not later or any(isinstance(entry.event, Worked) and entry.event.job == job for entry in later):
        return "", None
    news, step = _settled(place, operations[-1], journal, folder)
    # The command that set them aside may have been killed before it could say so.
    if aside := sorted(map(str, journal.folder.run.path.glob("set-aside-[0-9]*"))):
        news += f" What was replaced, and may have been the user's, is kept in {', '.join(aside)}."
    return news, step


def call_for(command: Apply | Undo | Discard, run: str, root: Path | None = None) -> Call:
    """The command once more. Its paths are given whole where the root is known, so that they hold from anywhere."""
    if isinstance(command, Discard):
        return call_on("discard", run)
    arguments = [("paths", str(root / path) if root else path) for path in command.paths if path != NO_FILE]
    if isinstance(command, Undo):
        return call_on("undo", run, *arguments, *[("partial", "")][: command.partial])
    arguments += [("verify", command.check)] if command.check else []
    return call_on("apply", run, *arguments, *[("merge", "")][: command.merge])


def ending_of_check(check: Checked) -> str:
    return f"exited with code {check.code}" if check.code is not None else f"was stopped by {check.stopped_by}"


def _unfinished(stopped: Operation, journal: StoredJournal, folder: RunFolder) -> tuple[str, Next]:
    command, run = stopped.command, folder.run_id
    if command.job != job_of(folder):
        run = journal.memory.last_run(command.job)
    if isinstance(command, Discard):
        news, words = "A `discard` was stopped half-way.", "To finish it:"
    elif not isinstance(command, Apply | Undo):
        words = "`undo` takes the job out; to finish writing it:"
        news = "An `apply` or an `undo` was stopped half-way, so each file may have the job's change or not."
    elif stopped.check:
        words = "To put them back:"
        news = f"The check of an `apply` {ending_of_check(stopped.check)}, and the job's files are not put back yet."
    else:
        held = "unchecked changes" if isinstance(command, Apply) and command.check else "only some of the changes"
        news = f"An `{stopped.verb}` was stopped half-way, so the workspace may hold {held}."
        words = "`undo` takes them out; to finish it:" if isinstance(command, Apply) else "To finish it:"
    return news, Next(words, call_for(stopped.sequel, run, _root_of(folder)))


def _settled(place: JobPlace, last: Operation, journal: StoredJournal, folder: RunFolder) -> tuple[str, Next]:
    run, memory = folder.run_id, journal.memory
    failed = (
        f"The check of its last `apply` {ending_of_check(last.check)}. " if last.check and last.check.code != 0 else ""
    )
    if place is JobPlace.DISCARDED:
        return "The job has since been discarded.", Next("Nothing is left to do.")
    if last.result == "undone" and last.plan and last.plan.passed_over:
        news = f"`undo` could not reverse {sample(last.plan.passed_over)}."
        return news, Next("Tell the user what is still changed; it is listed by:", call_on("audit", run))
    if (root := _root_of(folder)) and (conflicts := unresolved(journal, job_of(folder), root)):
        news = f"{failed}The job's changes were merged, and conflict markers remain in {sample(conflicts)}."
        return news, Next("Resolve each conflict; or to reverse the job:", call_on("undo", run))
    if place is JobPlace.PARTLY_APPLIED:
        news = f"{failed}Only some of the job's changes are in the workspace."
        return news, Next("To see which:", call_on("diff", run, ("stat", "")))
    if place is JobPlace.APPLIED:
        return f"{failed}The job's changes have been applied.", Next("To reverse them:", call_on("undo", run))
    if last.check and last.check.code:
        return f"{failed}Its files were put back.", Next(
            "Start a new run on that failure, or `discard` the job; its patch:", call_on("diff", run)
        )
    if last.check and isinstance(last.command, Apply):
        return f"{failed}Its files were put back.", Next("To try again:", call_for(last.command, run, _root_of(folder)))
    left = " What `undo` could not reverse is in the journal, which `audit` shows." if last.still_changed else ""
    check = header_of(latest(folder)).posture.verify if memory.isolated else ""
    again = Next("`discard` drops them; to write them:", call_for(Apply(job_of(folder), check=check), run))
    return f"The job has since been undone.{left}", again


def _root_of(folder: RunFolder) -> Path | None:
    with suppress(Problem):
        run = EndedRun(latest(folder))
        return run.job_changes.changes.root(Path(run.posture.workspace))
    return None
