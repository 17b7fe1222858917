"""`resume`: a new turn in an earlier run's conversation. Restrictions carry over; authority must be given again."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path

from ...isolation import copies
from ...jobs.state import journal_if_any
from ...machine.job.places import JobPlace
from ...machine.status import Status, judge
from ...machine.warnings import Warn
from ...problem import Problem, call_on, invalid
from ...receipt.history import History
from ...receipt.reader import digest_of, header_of, history_of
from ...report.outcomes import recovery_prompt
from ...report.recovery import CUT_OFF, got_the_task
from ...request.options import BY_NAME, grants
from ...request.validation import Options, resumed_request
from ...request.values import Attachment, Caller, Request
from ...runner.observer import Observer
from ...store import jobs
from ...store.folders import RunFolder
from ...store.runs import find_run, stored_run
from ..reply import Reply, verb
from .run import start
from .status import standing_of

_START_ANEW = "Start a new run with the whole task."


@verb
def resume(
    run: str,
    task: str = "",
    options: Options | None = None,
    caller: Caller | None = None,
    observer: Observer | None = None,
) -> Reply:
    """Sends the task; or with none, the run's recovery prompt, or its own task if agy never read that."""
    return start(_request(find_run(run), task, options or {}), caller, observer)


def _request(folder: RunFolder, task: str, options: Options) -> Request:
    standing, history = standing_of(folder), history_of(folder)
    status, job = standing.status, standing.job
    if job and job.place is JobPlace.UNFINISHED:
        refusal = Status.WORKSPACE_BUSY if job.is_in_use else Status.INVALID_REQUEST
        raise Problem(refusal, f"The job cannot go on yet. {job.news}", *job.next or ("", None))
    earlier = history.run.terms
    unread = status is not Status.RUNNING and not got_the_task(history.run) and folder.task.exists()
    if unread and not task:
        # A conversation that never got its first message may not exist.
        conversation = earlier.conversation or (history.run.conversation if earlier.continue_latest else "")
        text, attachments = folder.task.read_text("utf-8"), _attachments_of(folder)
    else:
        conversation = _conversation_of(history, status)
        text, attachments = task or _recovery_prompt(history, status), ()
    _refuse_to_drop_the_check(folder, task, options)
    request = resumed_request(text, options, replace(earlier, conversation=conversation), keep_schema=not task)
    worked_last = _last_to_launch(folder)
    goes_on_from = worked_last or folder
    job_id, was_isolated = _job_to_continue(goes_on_from), header_of(goes_on_from).posture.isolate
    if job_id and request.terms.posture.isolate and not was_isolated:
        _refuse_to_split_the_job(goes_on_from)
        job_id = ""  # A job has one journal, and that of a copy begins with the run that makes it.
    return replace(
        request,
        attachments=(*attachments, *request.attachments),
        warnings=(*request.warnings, *_dropped_grants(history, request)),
        continues=history.run_id,
        continues_sha256=digest_of(folder),
        job=job_id,
        copy=_copy_of(worked_last) if was_isolated and worked_last else "",
    )


def _refuse_to_drop_the_check(folder: RunFolder, task: str, options: Options) -> None:
    """The check is a grant, so it cannot be taken from the record. The caller is shown it, and gives it again."""
    latest = header_of(jobs.latest(folder))
    if not latest.posture.verify or options.get("verify") is not None or options.get("no_verify"):
        return
    given = dict.fromkeys([*_as_arguments(options), *((n, v) for n, v in grants(latest.terms) if not options.get(n))])
    call = call_on("resume", folder.run_id, *([("task", task)] if task else []), *given)
    reason = "The job has a check, and this turn would go without it."
    raise Problem(Status.INVALID_REQUEST, reason, "Give --no-verify to drop it on purpose; or else:", call)


def _refuse_to_split_the_job(folder: RunFolder) -> None:
    """Changes that the job has left in the workspace would pass for the user's own in the copy, and go unjudged."""
    latest = standing_of(jobs.latest(folder))
    if latest.report.changed_files and latest.job and latest.job.place is not JobPlace.UNAPPLIED:
        reason = "The job has changed the workspace itself and is not finished, so it cannot move into a copy."
        advice = "Resume it without --isolate; or first take its changes back:"
        raise Problem(Status.INVALID_REQUEST, reason, advice, call_on("undo", latest.run_id))


def _as_arguments(options: Options) -> Iterator[tuple[str, str]]:
    for name, value in options.items():
        if value is True:
            yield name, ""
        elif value:
            values = value if isinstance(value, list | tuple) else [value]
            yield from ((name, "-" if isinstance(each, Attachment) else str(each)) for each in values)


def _conversation_of(history: History, status: Status) -> str:
    conversation = history.run.terms.conversation or history.run.conversation
    if conversation and status is not Status.CONVERSATION_NOT_FOUND:
        return conversation
    reason = f"Run {history.run_id} has no conversation to resume."
    if status is Status.RUNNING:
        raise Problem(Status.INVALID_REQUEST, reason, call=call_on("wait", history.run_id))
    raise invalid(reason, _START_ANEW)


def _recovery_prompt(history: History, status: Status) -> str:
    if status is Status.RUNNING:  # The conversation's lock will refuse it, as `CONVERSATION_BUSY`.
        return CUT_OFF
    if prompt := recovery_prompt(status, history):
        return prompt
    raise invalid(f"Run {history.run_id} ended as {status}, which has no recovery prompt.", "Give resume a task.")


def _attachments_of(folder: RunFolder) -> tuple[Attachment, ...]:
    stored = takewhile(Path.exists, map(folder.attachment, count(1)))
    return tuple(Attachment(path.name, path.read_text("utf-8")) for path in stored)


def _dropped_grants(history: History, request: Request) -> list[tuple[str, str]]:
    repeated = {name for name, _ in grants(request.terms)}
    repeated |= {"verify", "may_alter_check"} if request.terms.posture.no_verify else set()
    dropped = dict.fromkeys(BY_NAME[name].flag for name, _ in grants(history.run.terms) if name not in repeated)
    text = f"This turn runs without the earlier one's {', '.join(dropped)}."
    return [Warn.OPTIONS_NOT_REPEATED.saying(text)] if dropped else []


def _last_to_launch(folder: RunFolder) -> RunFolder | None:
    """The run itself; or if it was refused before agy started, the nearest that it continues which was not."""
    run: RunFolder | None = folder
    while run and not history_of(run).run.turns:
        earlier = header_of(run).continues
        run = stored_run(earlier) if earlier < run.run_id else None
    return run


def _job_to_continue(folder: RunFolder) -> str:
    """The run's job, unless that has ended in success, or was discarded."""
    if not folder.is_stored:
        return ""
    latest = standing_of(jobs.latest(folder))
    has_succeeded = latest.status is Status.SUCCESS and not _dropped_an_unmet_check(folder)
    if has_succeeded or (latest.job and latest.job.place is JobPlace.DISCARDED):
        return ""
    return jobs.job_of(folder)


def _dropped_an_unmet_check(folder: RunFolder) -> bool:
    """Such a success settles nothing. A new job would take an altered check for the one that there was."""
    runs = (history_of(run).run for run in reversed(jobs.runs_of(folder)))
    checked = next((run for run in runs if run.terms.posture.verify), None)
    return checked is not None and judge(checked) is not Status.SUCCESS


def _copy_of(folder: RunFolder) -> str:
    directory, journal = Path(history_of(folder).directory), journal_if_any(folder)
    if journal and journal.memory.dropped:
        raise invalid(f"Work in the isolated copy of run {folder.run_id} was discarded.", _START_ANEW)
    if not (folder.is_stored and copies.copy_holding(directory, folder.home) and directory.is_dir()):
        raise invalid(f"Run {folder.run_id} has no isolated copy to go on in.", _START_ANEW)
    return str(directory)
