"""Runs at a glance, for `list` and `watch`."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from ..agy.prompt import opening_of_task
from ..machine.status import Status
from ..records.recorded import age_of, ending_of, header_of
from ..records.store import RunFolder, StoreError, all_runs, usual_home
from ..records.text import shortened

NEWEST = 20


@dataclass(frozen=True)
class Row:
    run_id: str
    status: str
    started: str = ""
    elapsed_seconds: float | None = None
    workspace: str = ""
    task: str = ""


def rows(everything: bool) -> list[Row]:
    return [_row(folder) for folder in islice(all_runs(), None if everything else NEWEST)]


def run_to_watch() -> RunFolder:
    """The newest live run, or else the newest."""
    runs = list(all_runs())
    if not runs:
        raise StoreError(f"No run is stored in {usual_home()}.")
    return next((folder for folder in runs if folder.is_live()), runs[0])


def _row(folder: RunFolder) -> Row:
    try:
        live, header, ending = folder.is_live(), header_of(folder), ending_of(folder)
    except (StoreError, OSError):
        return Row(folder.run_id, "UNREADABLE")
    status = ending.status if ending else Status.RUNNING if live else Status.ABANDONED
    elapsed = ending.at / 1000 if ending else age_of(header) / 1000 if live else None
    return Row(folder.run_id, status, header.started, elapsed, header.posture.workspace, _task(folder))


def _task(folder: RunFolder) -> str:
    with suppress(OSError), folder.prompt.open(encoding="utf-8", errors="replace") as prompt:
        return shortened(opening_of_task(prompt.read(1000)), 100)
    return ""
