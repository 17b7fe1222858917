"""Every time that agy-fsm ran a check for the job, in a run or for an `apply`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...masking import mask
from .chapter import Chapter
from .story import Act, Episode
from .words import Excerpt, excerpt


class CheckRun(NamedTuple):
    command: str
    episode: Episode
    when: str
    code: int | None  # None if it was stopped
    output: Excerpt
    record: str  # the file that has it

    @property
    def result(self) -> str:
        return "stopped" if self.code is None else f"failed, exit {self.code}" if self.code else "passed"

    @property
    def tone(self) -> str:
        return "good" if self.code == 0 else "bad"


def checks_in(episodes: Sequence[Episode]) -> Iterator[CheckRun]:
    several = sum(isinstance(episode, Chapter) for episode in episodes) > 1
    for episode in episodes:
        if isinstance(episode, Chapter):
            yield from _of_a_run(episode, f" of run {episode.number}" if several else "")
        elif check := episode.operation.check:
            when = "On apply, in the workspace"
            yield CheckRun(episode.check, episode, when, check.code, excerpt(check.tail), "journal.md")


def unchecked_because(episodes: Sequence[Episode]) -> str:
    """Why no check has a result on the job's last work; empty if one has."""
    for episode in reversed(episodes):
        if isinstance(episode, Act):
            if episode.operation.check:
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
    for check in run.trail.checks:
        when = f"After turn {check.turn}{which}{where}"
        yield CheckRun(run.check, run, when, check.code, excerpt(mask(check.tail)), f"{run.folder.name}/receipt.md")
