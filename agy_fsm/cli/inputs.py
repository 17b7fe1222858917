"""Where a run's task comes from, and who gets stdin."""

import os
from typing import Any

from ..machine.terms import Limits
from ..problem import invalid
from ..process.stdin import has_data_waiting
from ..request import options as table
from ..request.durations import duration
from ..request.task import HOW_TO_GIVE_A_TASK, decoded, read_file, read_stdin

_STDIN = ("-", "/dev/stdin")


def read_input(
    argument: str | None, tasks: list[str] | None, files: list[str] | None, given: dict[str, Any], required: bool
) -> tuple[str, dict[str, Any]]:
    """The task, and the options by name. stdin serves the task or one attachment, and is never left unread."""
    options = {option.name: given[option.field] for option in table.OPTIONS if option.field in given}
    idle_timeout = options["idle_timeout"]
    patience = duration("--idle-timeout", idle_timeout) if idle_timeout else Limits().idle_timeout
    sources = [] if argument is None else [("TASK", argument)]
    sources += [("--task", text) for text in tasks or ()] + [("--task-file", file) for file in files or ()]
    if len(sources) > 1:
        ways = " and ".join(name for name, _ in sources)
        raise invalid(f"The task is given more than once: {ways}.", HOW_TO_GIVE_A_TASK)

    attached = sum(path in _STDIN for path in options["attach"] or ())
    task_on_stdin = sources[0][1] in _STDIN if sources else required or (has_data_waiting() and not attached)
    if attached + task_on_stdin > 1:
        raise invalid("stdin can serve only one thing: the task, or one --attach.", "Give the task as an argument.")
    if (attached or task_on_stdin) and os.isatty(0):
        reason = "--attach - would be empty, since nothing is piped to it." if attached else "No task is given."
        raise invalid(reason, HOW_TO_GIVE_A_TASK)
    if attached:
        from ..request.attachments import from_bytes

        piped = from_bytes("stdin", read_stdin(patience))
        options["attach"] = [piped if path in _STDIN else path for path in options["attach"]]
    elif not task_on_stdin and has_data_waiting():
        advice = "Add `--attach -` to hand that data over as material; or redirect stdin from nothing."
        raise invalid("A task is given, but data is waiting on stdin too, and would be lost.", advice)

    if task_on_stdin:
        name, text = "stdin", decoded(read_stdin(patience), "stdin")
    elif files:
        name, text = files[0], decoded(read_file(files[0], patience), files[0])
    else:
        name, text = sources[0] if sources else ("", "")
    if name and not text.strip():
        raise invalid(f"The task from {name} is empty.", HOW_TO_GIVE_A_TASK)
    return text, options
