"""`wait`, `cancel` and `watch`: following a run, for someone who is not its supervisor."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...jobs.lineage import lineage_of
from ...machine.status import Status
from ...problem import SANDBOX_ADVICE, Problem, call_on, invalid
from ...receipt.reader import age_of, ending_of, header_of, summary_of
from ...report.outcomes import exit_code
from ...report.review import LISTS
from ...request.durations import duration
from ...store.folders import RunFolder
from ...store.homes import usual_home
from ...store.runs import all_runs, find_run
from ...text import Next, counted
from ..reply import Reply, verb
from .status import Standing, open_step, standing_of

if TYPE_CHECKING:
    from ...receipt.history import Summary

POLL_INTERVAL = 0.05
CANCEL_PATIENCE = 100_000
_OF_THE_ANSWER = {"response", *LISTS, *(f"{name}_left_out" for name in LISTS)}


@verb
def wait(runs: str | Sequence[str], patience: str = "100s") -> Reply:
    """Waits until all the runs have ended. One gives its own keys, and several give theirs under `runs`."""
    folders = list(dict.fromkeys(map(find_run, [runs] if isinstance(runs, str) else runs)))
    if not folders:
        raise invalid("No run is given to wait for.")
    standings = _ended_or_late(folders, duration("--for", patience))
    replies = [each.reply(with_progress=each.state != "done" or each.outcome is Status.RUNNING) for each in standings]
    if len(replies) == 1:
        return replies[0]
    each = [{key: value for key, value in reply.keys.items() if key not in _OF_THE_ANSWER} for reply in replies]
    return _of_several(standings, each)


@verb
def cancel(run: str) -> Reply:
    """Stops the run; or if that has ended, the check of an `apply` of its job."""
    from ...process.interrupts import ring

    folder = find_run(run)
    try:
        if folder.is_live():
            ring(folder.bell)
        elif (journal := lineage_of(folder).journal).is_in_use():
            ring(journal.bell)
    except OSError as error:
        if _goes_on(folder):
            reason = f"Run {folder.run_id} cannot be reached from here: {error.strerror}."
            raise Problem(Status.HOST_SANDBOX_BLOCKED, reason, SANDBOX_ADVICE) from error
    [standing] = _ended_or_late([folder], CANCEL_PATIENCE)
    return standing.reply(code=None if standing.outcome is Status.RUNNING else 0)


@verb
def glance(run: str | None = None) -> Reply:
    """What a live view shows of a run: by default of the newest live one, or else of the newest."""
    folder = _run_to_watch() if run is None else find_run(run)
    ended, summary = not _goes_on(folder), summary_of(folder)
    elapsed = summary.last_event_at if ended else age_of(header_of(folder))
    return Reply({"receipt_path": str(folder.receipt), **glance_at(summary), "milliseconds": elapsed, "ended": ended})


def glance_at(summary: Summary) -> dict[str, Any]:
    return {
        "run_id": summary.run_id,
        "state": summary.run.state,
        "conversation_id": summary.run.conversation,
        "tool": open_step(summary),
        "tools_completed": summary.tools_completed,
        "last_activity_at": summary.last_activity_at,
        "tail": summary.tail,
    }


def _ended_or_late(folders: list[RunFolder], patience: int) -> list[Standing]:
    deadline = time.monotonic() + patience / 1000
    for folder in folders:
        while _goes_on(folder) and time.monotonic() < deadline:
            time.sleep(POLL_INTERVAL)
        journal = lineage_of(folder).journal
        while journal.is_in_use() and time.monotonic() < deadline:
            time.sleep(POLL_INTERVAL)
    return [standing_of(folder) for folder in folders]


def _goes_on(folder: RunFolder) -> bool:
    return folder.is_live() and not ending_of(folder)


def _of_several(standings: list[Standing], each: list[dict[str, Any]]) -> Reply:
    """`RUNNING` while any run is; then the status of the first that did not succeed."""
    live = [standing.run_id for standing in standings if standing.outcome is Status.RUNNING]
    failed = [standing for standing in standings if standing.outcome is not Status.SUCCESS]
    status = Status.RUNNING if live else failed[0].status if failed else Status.SUCCESS
    tally = f"{len(standings) - len(failed)} succeeded, {len(failed) - len(live)} did not, and {len(live)} go on"
    step = Next("Follow the `next` of each run.")
    if live:
        step = Next(call=call_on("wait", live[0], *(("run", run_id) for run_id in live[1:])))
    keys = {"runs": each, "reason": f"Of {counted(len(standings), 'run')}, {tally}.", "next": step, "status": status}
    return Reply(keys, exit_code(status))


def _run_to_watch() -> RunFolder:
    runs = list(all_runs())
    if not runs:
        raise invalid(f"No run is stored in {usual_home()}.", "Start one first.")
    return next((folder for folder in runs if folder.is_live()), runs[0])
