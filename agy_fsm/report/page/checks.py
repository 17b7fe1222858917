"""Every time that agy-fsm ran a check for the job, in a run or for an `apply`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...masking import mask
from ...receipt.journal import JOURNAL
from .chapter import Chapter
from .story import Act, Episode
from .words import Excerpt, excerpt


class CheckRun(NamedTuple):
    command: str
    when: str
    result: str
    tone: str
    output: Excerpt
    record: str  # the file that has it


def checks_in(episodes: Sequence[Episode]) -> Iterator[CheckRun]:
    several = sum(isinstance(episode, Chapter) for episode in episodes) > 1
    for episode in episodes:
        if isinstance(episode, Chapter):
            yield from _of_a_run(episode, f" of run {episode.number}" if several else "")
        elif episode.reached_its_check:
            check = episode.operation.check
            result, tone = _outcome(check.code) if check else ("no result", "bad")
            output = excerpt(check.tail if check else "")
            yield CheckRun(episode.check, "on apply, in the workspace", result, tone, output, JOURNAL)


def unchecked_because(episodes: Sequence[Episode]) -> str:
    """Why no check has a result on the job's last work; empty if one has."""
    for episode in reversed(episodes):
        if isinstance(episode, Act):
            if episode.reached_its_check:
                return ""
        elif episode.launched:
            turn = len(episode.history.run.turns)
            if any(check.turn == turn for check in episode.trail.checks):
                return ""
            if episode.check:
                return "The check has no result for agy's last turn. It runs only after a turn that otherwise succeeds."
            return "No check was asked for in agy's last run, so nothing here shows that its work is right."
    return "agy was not started, so there was no work to check."


def _of_a_run(run: Chapter, which: str) -> Iterator[CheckRun]:
    where = ", in the copy" if run.header.posture.isolate else ""
    record = f"{run.folder.name}/receipt.md"
    if first := run.history.baseline:  # That it fails then is what agy is there for.
        result, when = _outcome(first.code)[0], f"before the first turn{which}{where}"
        yield CheckRun(run.check, when, result, "plain", excerpt(mask(first.tail)), record)
    for check in run.trail.checks:
        when = f"after turn {check.turn}{which}{where}"
        if check.is_control:
            when += ", without agy's changes to the check"
            when += f"; that run could not be made, since {check.why_unmade}" if check.why_unmade else ""
        elif check.is_blind:
            when += "; it read no file that agy changed"
        elif first and first.code == check.code == 0:
            when += "; it had passed before the first turn too"
        outcome = ("exit 0", "unsure") if check.is_blind else _outcome(check.code)
        yield CheckRun(run.check, when, *outcome, excerpt(mask(check.tail)), record)


def _outcome(code: int | None) -> tuple[str, str]:
    return ("passed", "good") if code == 0 else (f"failed, exit {code}" if code else "stopped", "bad")
