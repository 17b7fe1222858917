"""`review`: a run that only reads. It answers a task in prose, or reviews changes and has its findings checked."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...machine.status import Status
from ...machine.warnings import Warn
from ...problem import call_on, invalid
from ...request import presets
from ...request.options import OPTIONS, grants
from ...request.validation import Options, new_request
from ...request.values import Attachment, Caller, Request
from ...runner.observer import Observer
from ...text import Next, sample
from ..reply import Reply, verb
from .run import start


@verb
def review(
    task: str = "", options: Options | None = None, caller: Caller | None = None, observer: Observer | None = None
) -> Reply:
    """With no task, it reviews the uncommitted work. With `base` it reviews the branch, and a task is its focus."""
    given = presets.of_review(options or {})
    request = new_request(task, given) if task and "base" not in given else _of_changes(task, given)
    reply = start(request, presets.with_own_rules_noted(caller, {}), observer)
    if reply.keys.get("status") != Status.WORKSPACE_UNTRUSTED:
        return reply
    # The usual advice is to add --trust-workspace, which a review does not take.
    again = call_on("resume", reply.keys["run_id"], *grants(request.terms), ("trust_workspace", ""))
    return Reply(reply.keys | {"next": Next("If the user trusts it:", again)}, reply.exit_code)


def _of_changes(focus: str, options: dict[str, Any]) -> Request:
    from ...jobs.secrets import secrets_of_run
    from ...review import question
    from ...review.diff import diff_of, masked
    from ...store.homes import own_folders

    if "json_schema" in options:
        raise invalid("A review of changes has a schema of its own.", "Give --json-schema a task, and no --base.")
    request = new_request(focus or "Review the changes.", options | {"json_schema": question.SCHEMA}, OPTIONS)
    posture = request.terms.posture
    diff = diff_of(Path(posture.workspace), request.base, posture.hide, own_folders())
    with secrets_of_run(posture):
        text = masked(diff)
    omission = Warn.NOT_REVIEWED.saying(f"The diff that agy got leaves out {sample(diff.left_out)}.")
    return replace(
        request,
        task=question.task_for(diff.subject, focus and request.task, diff.left_out),
        attachments=(Attachment("the diff", text, is_masked=True), *request.attachments),
        warnings=(*request.warnings, *([omission] if diff.left_out else [])),
    )
