"""`list`: the stored jobs at a glance."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ...agy.prompt import opening_of_task
from ...jobs.state import state_of
from ...machine.status import Status
from ...problem import Problem
from ...receipt.reader import age_of, ending_of, header_of, summary_of
from ...store import jobs
from ...store.folders import RunFolder
from ...store.runs import all_runs
from ...text import shortened
from ..reply import Reply, verb

NEWEST = 20


@verb
def list_runs(everything: bool = False) -> Reply:
    """Each job once, newest first: its latest run, and the task that it began with."""
    return Reply({"runs": [_row(folder) for folder in islice(_latest_of_each_job(), None if everything else NEWEST)]})


def _latest_of_each_job() -> Iterator[RunFolder]:
    seen = set()
    for folder in all_runs():
        if (job := jobs.job_of(folder)) not in seen:
            seen.add(job)
            yield folder


def _row(folder: RunFolder) -> dict[str, Any]:
    runs = jobs.runs_of(folder)
    row: dict[str, Any]
    row = {"run_id": folder.run_id, "status": "UNREADABLE", "started": "", "elapsed_seconds": None, "workspace": ""}
    row["job_state"] = None
    with suppress(Problem, OSError):
        live, header, ending = folder.is_live(), header_of(folder), ending_of(folder)
        launched = ending is not None and ending.report.changed_files != ""
        if ending:
            row |= {"status": ending.status, "elapsed_seconds": ending.at / 1000}
        elif live:
            row |= {"status": Status.RUNNING, "elapsed_seconds": age_of(header) / 1000}
        else:
            summary = summary_of(folder)
            row["status"], launched = summary.status_if_unfinished, bool(summary.run.turns)
        row |= {"started": header.started, "workspace": header.posture.workspace}
        row["job_state"] = state_of(folder).place if launched else None
    return row | {"task": _task(runs[0]), "runs": len(runs)}


def _task(folder: RunFolder) -> str:
    with suppress(OSError), folder.task.open(encoding="utf-8", errors="replace") as task:
        return shortened(task.read(1000).strip().partition("\n")[0], 100)
    with suppress(OSError), folder.prompt.open(encoding="utf-8", errors="replace") as prompt:  # as format 1 kept it
        return shortened(opening_of_task(prompt.read(1000)), 100)
    return ""
