"""`usage`: what the stored runs add up to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from ...problem import Problem
from ...receipt.format import Unreadable
from ...receipt.tally import Tally, tally_of
from ...request.durations import duration
from ...store.runs import all_runs
from ..reply import Reply, verb


@verb
def usage(since: str | None = None) -> Reply:
    """The totals, and the same by day and by workspace. A run counts on the local day on which it started."""
    cutoff = datetime.min.replace(tzinfo=UTC)
    if since is not None:
        cutoff = datetime.now(UTC) - timedelta(milliseconds=duration("--since", since, days=True))
    tallies, unreadable = _tallies(cutoff)
    days, workspaces = defaultdict(list), defaultdict(list)
    for tally in tallies:
        days[tally.started.date().isoformat()].append(tally)
        workspaces[tally.workspace].append(tally)
    by_workspace = [{"workspace": name, **_sum(runs)} for name, runs in sorted(workspaces.items())]
    return Reply(
        {
            "since": None if since is None else cutoff.isoformat(timespec="seconds"),
            **_sum(tallies),
            "by_day": [{"day": day, **_sum(runs)} for day, runs in sorted(days.items())],
            "by_workspace": sorted(by_workspace, key=lambda row: -row["tokens"]),
            "unreadable": unreadable,
        }
    )


def _tallies(cutoff: datetime) -> tuple[list[Tally], list[str]]:
    """Those of the runs that started since then, and the ids of the runs whose receipts give none."""
    tallies, unreadable, first_id = [], [], f"{cutoff.year:04}{cutoff:%m%d-%H%M%S}"
    for folder in all_runs():
        try:
            if (tally := tally_of(folder)).started >= cutoff:
                tallies.append(tally)
        except (Unreadable, Problem):
            if folder.run_id >= first_id:
                unreadable.append(folder.run_id)
    return tallies, unreadable


def _sum(tallies: Sequence[Tally]) -> dict[str, Any]:
    return {
        "runs": len(tallies),
        "outcomes": dict(Counter(tally.status for tally in tallies).most_common()),
        "elapsed_seconds": sum(tally.milliseconds for tally in tallies) / 1000,
        "tokens": sum(tally.tokens for tally in tallies),
    }
