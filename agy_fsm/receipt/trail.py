"""What a run did, in order: where the machine was, each of agy's steps, and each check.

A `History` keeps totals and the latest of each thing, so that a live run stays small. This keeps them all.
"""

from dataclasses import dataclass, field
from enum import StrEnum

from ..frozen import Frozen
from ..machine import events
from ..machine.facts import Phase, ToolStep
from .format import Line


class Ending(StrEnum):
    DONE = "done"
    FAILED = "failed"
    DENIED = "denied"  # agy could not ask for the permission
    VETOED = "vetoed"  # by a deny rule or a hook
    UNFINISHED = "unfinished"


_ENDINGS = {
    Phase.ACTIVE: Ending.UNFINISHED,
    Phase.DONE: Ending.DONE,
    Phase.FAILED: Ending.FAILED,
    Phase.SOFT_DENIED: Ending.DENIED,
    Phase.VETOED: Ending.VETOED,
}


@dataclass(slots=True)
class Deed:
    """One tool step, from agy's first report of it to the last."""

    number: int
    turn: int
    at: int
    tool: str = ""
    target: str = ""
    ending: Ending = Ending.UNFINISHED
    exit_code: int | None = None
    milliseconds: int | None = None  # None while it is unfinished
    read_only: bool = False
    folder: str = ""  # of a sub-agent

    @property
    def went_well(self) -> bool:
        return self.ending is Ending.DONE and not self.exit_code

    def update(self, report: ToolStep, at: int) -> None:
        self.tool, self.read_only = report.name, report.read_only
        self.ending, self.exit_code = _ENDINGS[report.phase], report.exit_code
        # Format 1 has a target only for a step that wrote a file or was refused.
        self.target = report.target or report.wrote or report.denied or self.target
        self.folder = report.folder or self.folder
        if self.milliseconds is None and report.phase is not Phase.ACTIVE:
            self.milliseconds = at - self.at


@dataclass
class Stay:
    """An unbroken time at one place. The names are the receipt's own, so in format 1 no place is a stage."""

    place: str
    at: int
    rule: str = ""  # that led here
    milliseconds: int = 0


class Check(Frozen):
    """One run of the `--verify` command."""

    turn: int
    code: int | None  # None if it was stopped
    tail: str
    is_blind: bool = False  # it exited 0, and read no file that agy changed
    is_control: bool = False
    why_unmade: str = ""


@dataclass
class Trail:
    stays: list[Stay] = field(default_factory=lambda: [Stay("preflight", 0)])
    deeds: list[Deed] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    published: events.Published | None = None
    _latest: dict[tuple[int, int], Deed] = field(default_factory=dict)  # by its turn and agy's index

    def add(self, line: Line, event: events.Event | None, turn: int) -> None:
        """Takes in a transition. `event` is None if it is of a kind that only another release knows."""
        stay = self.stays[-1]
        stay.milliseconds = line.at - stay.at
        if (place := str(line.fields.get("stage", line.target))) != stay.place:
            self.stays.append(Stay(place, line.at, line.rule))
        match event:
            case events.Activity(tool=ToolStep() as report):
                self._deed_of(report, turn, line.at).update(report, line.at)
            case events.Controlled():
                self.checks.append(Check(turn, event.code, event.tail, is_control=True, why_unmade=event.why_unmade))
            case events.Verified():
                self.checks.append(Check(turn, event.code, event.tail, event.code == 0 and event.read_changes is False))
            case events.Published():
                self.published = event

    def _deed_of(self, report: ToolStep, turn: int, at: int) -> Deed:
        deed = self._latest.get((turn, report.index))
        if deed is None or not (deed.ending is Ending.UNFINISHED or report.corrects):
            deed = self._latest[turn, report.index] = Deed(len(self.deeds) + 1, turn, at)
            self.deeds.append(deed)
        return deed
