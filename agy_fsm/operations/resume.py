"""A new turn in an earlier run's conversation. Restrictions carry over; authority must be given again."""

from dataclasses import replace
from pathlib import Path

from ..machine.status import Status
from ..records import copies
from ..records.recorded import Recorded, read_through
from ..records.recovery import grants, recovery_prompt
from ..records.store import RunFolder
from ..records.text import our_command
from ..request.validation import request_of, terms_of
from ..request.values import InvalidRequest, Options, Request
from .status import status

_START_ANEW = "Start a new run with the whole task."


def resumed(folder: RunFolder, task: str, given: Options) -> Request:
    ended_as = status(folder).status
    recorded = read_through(folder)
    header, story, posture = recorded.header, recorded.story, recorded.header.posture
    conversation = header.conversation or story.conversation
    if not conversation or ended_as is Status.CONVERSATION_NOT_FOUND:
        advice = our_command("wait", header.run_id) if ended_as is Status.RUNNING else _START_ANEW
        raise InvalidRequest(f"Run {header.run_id} has no conversation to resume.", advice)
    options = replace(
        given,
        workspace=posture.workspace,
        conversation=conversation,
        mode=posture.mode or None,
        sandbox=posture.sandbox,
        scope=posture.scope,
        isolate=posture.isolate,
        model=posture.model or None,
        effort=posture.effort or None,
        agent=posture.agent or None,
        # A new task asks for a new answer; the recovery prompt asks for the one that is still owed.
        json_schema=given.json_schema or (None if task else posture.json_schema or None),
    )
    # A live run is refused by the conversation's lock, as `CONVERSATION_BUSY`.
    task = task or recovery_prompt(Status.INCOMPLETE if ended_as is Status.RUNNING else ended_as, story)
    if not task:
        reason = f"Run {header.run_id} ended as {ended_as}, which has no recovery prompt."
        raise InvalidRequest(reason, "Give resume a task.")
    request = request_of(task, terms_of(options, header.limits), options)
    warnings = request.warnings
    if dropped := [option for option in grants(posture) if option not in grants(request.terms.posture)]:
        warnings += (("options_not_repeated", f"This turn runs without the earlier one's {', '.join(dropped)}."),)
    return replace(request, warnings=warnings, copy=_copy_of(folder, recorded) if posture.isolate else "")


def _copy_of(folder: RunFolder, recorded: Recorded) -> str:
    directory = Path(recorded.story.directory)
    if not (folder.is_stored and copies.copy_holding(directory, folder.home) and directory.is_dir()):
        raise InvalidRequest(f"Run {recorded.header.run_id} has no isolated copy to go on in.", _START_ANEW)
    return str(directory)
