"""Facts that drive the machine. Each is recorded whole in the receipt, so a field is part of its format."""

from dataclasses import field

from ..frozen import Frozen
from .facts import Artifact, Call, Capability, Report, Sign, ToolStep, Usage
from .findings import Findings
from .status import Status


class Event(Frozen):
    at: int = field(default=0, kw_only=True)  # monotonic milliseconds since the run began

    @classmethod
    def kind(cls) -> str:
        return cls.__name__.lower()


class Passed(Event):
    """The work of this place, before a launch or a control run, is done, and found nothing in the way."""

    agy_version: str = ""
    directory: str = ""  # where the files that agy works on really are
    warnings: tuple[tuple[str, str], ...] = ()
    seen_at: str = ""  # where agy sees them, if that is elsewhere
    can: frozenset[Capability] = frozenset()  # what the isolation does for this run
    no_view: str = ""  # why there is no view, if there is none
    commit: str = ""  # that the job started from
    mid_job: bool = False  # agy has worked on this job in an earlier run
    check_passed_before: bool | None = None  # in its first run, if an earlier run of the job made that
    check_wrote: tuple[str, ...] = ()  # a sample of what the check's first run changed
    artifacts: tuple[Artifact, ...] = ()


class Baselined(Event):
    """The first run of the `--verify` command, and its process tree, ended."""

    code: int | None  # None if we stopped it
    tail: str = ""
    missing_program: str = ""  # one that the command names, that could not be started, and that agy is not to write
    left_behind: str = ""  # the ignored path of the workspace that holds it, if only the copy lacks it


class Failed(Event):
    """A check refused the run, or the supervisor met a fault of its own."""

    status: Status
    reason: str
    next: str = ""
    call: Call | None = None


class Started(Event):
    """agy's process exists, and is contained."""

    containment: str


class Identified(Event):
    """agy named its conversation."""

    conversation: str


class Activity(Event):
    """agy sent a valid `init` or `step_update`. Text deltas are merged first."""

    text: str = ""
    tool: ToolStep | None = None
    usage: Usage | None = None


class Diagnosed(Event):
    """agy wrote to stderr, or wrote something to stdout that is no event."""

    text: str = ""
    signs: tuple[Sign, ...] = ()
    wanted_rules: tuple[str, ...] = ()


class Answered(Event):
    """agy sent a `result`."""

    status: str
    response: str = ""
    error: str = ""
    signs: tuple[Sign, ...] = ()
    usage: Usage | None = None
    structured: str = ""

    @property
    def has_response(self) -> bool:
        return bool(self.response) and not self.response.isspace()  # `strip` would copy a long one.


class Exited(Event):
    """agy's own process ended."""

    code: int


class Reaped(Event):
    """The clean-up of agy's process tree is over, and its output has been read."""

    ended: int = 0
    survivors: int = 0


class Inspected(Event):
    """The workspace was compared and the structured output validated."""

    findings: Findings


class Verified(Event):
    """The `--verify` command and its process tree ended."""

    code: int | None  # None if we stopped it
    tail: str = ""
    read_changes: bool | None = None  # whether it read any file that agy changed; None if that cannot be told


class Controlled(Event):
    """The control run ended, which is the `--verify` command without agy's changes to it; or it could not be made."""

    code: int | None  # None if we stopped it, or it was not made
    tail: str = ""
    why_unmade: str = ""
    findings: Findings | None = None  # of a new comparison, if the run could reach files of the workspace


class Published(Event):
    """The verdict was handed over."""

    status: Status
    report: Report


class Cancelled(Event):
    """The supervisor got a signal, or `cancel` was called."""

    by: str


class Tick(Event):
    """A deadline came."""

    response_chars: int = 0


EVENTS: tuple[type[Event], ...] = tuple(Event.__subclasses__())
