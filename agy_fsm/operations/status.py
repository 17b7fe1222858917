"""How a run stands, for someone who is not its supervisor."""

import time
from dataclasses import replace

from ..machine.facts import Report
from ..machine.status import Status
from ..process.interrupts import ring
from ..records import receipt
from ..records.recorded import Recorded, age_of, ending_of, header_of, opened, read_through
from ..records.result import Result
from ..records.store import RunFolder, StoreError
from ..records.text import our_command

POLL_INTERVAL = 0.05
CANCEL_PATIENCE = 100_000


def status(folder: RunFolder) -> Result:
    live = folder.is_live()  # Asked first: a run that ends in between has its ending in the receipt.
    run_id = header_of(folder).run_id
    if ending := ending_of(folder):
        with opened(folder) as file:
            sha256 = receipt.sha256(file)
        return Result(folder, run_id, ending.status, ending.report, ending.at, sha256, last_event=ending.kind())
    recorded = read_through(folder)
    result = running(folder, recorded)
    if live:
        return result
    from .abandoned import conclude

    elapsed = recorded.last.at if recorded.last else 0
    return replace(result, status=Status.ABANDONED, report=conclude(folder, recorded), elapsed=elapsed)


def running(folder: RunFolder, recorded: Recorded) -> Result:
    story = recorded.story
    report = Report(
        conversation_id=story.conversation,
        warnings=tuple(story.warnings),
        reason="The run has not ended yet.",
        next=our_command("wait", story.run_id),
        tools_completed=story.completed_tools.total(),
        response_chars=story.response_chars,
    )
    age = age_of(recorded.header)
    return Result(folder, story.run_id, Status.RUNNING, report, age, "", recorded.state, story.last_event or "none")


def wait(folder: RunFolder, patience: int) -> Result:
    deadline = time.monotonic() + patience / 1000
    while folder.is_live() and not ending_of(folder) and time.monotonic() < deadline:
        time.sleep(POLL_INTERVAL)
    return status(folder)


def cancel(folder: RunFolder) -> Result:
    try:
        if folder.is_live():
            ring(folder.bell)
    except OSError as error:
        if folder.is_live() and not ending_of(folder):
            raise StoreError(f"Run {folder.run_id} cannot be reached from here: {error.strerror}.") from error
    return wait(folder, CANCEL_PATIENCE)
