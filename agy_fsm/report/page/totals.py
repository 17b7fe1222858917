"""The figures of a whole job. One that some run did not report says so."""

from collections.abc import Sequence
from typing import NamedTuple

from .chapter import Chapter
from .words import lasting


class Total(NamedTuple):
    name: str
    value: str
    caveat: str = ""


def totals_of(runs: Sequence[Chapter]) -> list[Total]:
    time = lasting(sum(run.milliseconds for run in runs))
    cut_short = [run for run in runs if not run.opinion.audit.finished]
    return [
        Total("Time", f"at least {time}" if cut_short else time, _of(cut_short, "no end on record")),
        Total("Steps", f"{sum(len(run.trail.deeds) for run in runs):,}"),
        Total("Repairs", str(sum(run.history.run.repairs for run in runs))),
        _tokens(runs),
    ]


def _tokens(runs: Sequence[Chapter]) -> Total:
    tokens = sum(run.tokens for run in runs)
    silent = [run for run in runs if run.launched and not run.tokens]
    if silent and not tokens:
        return Total("Tokens", "not reported")
    unfinished = [run for run in runs if run.tokens and not run.history.result]
    caveat = "; ".join(filter(None, (_of(silent, "none reported"), _of(unfinished, "no final count"))))
    return Total("Tokens", f"at least {tokens:,}" if caveat else f"{tokens:,}", caveat)


def _of(runs: Sequence[Chapter], lack: str) -> str:
    return f"{lack} for run {', '.join(str(run.number) for run in runs)}" if runs else ""
