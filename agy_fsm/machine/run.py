"""All that the machine remembers about a run. It stays small however much agy says."""

from enum import StrEnum

from ..frozen import Frozen
from .facts import Sign, Usage
from .findings import Findings
from .places import LIVE, Place, Stage, State, state_of
from .terms import MINUTE, SECOND, Terms

SETUP_LIMIT = 5 * MINUTE
RETRY_PAUSE = 1 * SECOND
PROGRESS_INTERVAL = 1 * MINUTE


class Origin(StrEnum):
    """Why a turn began."""

    TASK = "task"
    RETRY = "retry"
    REPAIR = "repair"


class Turn(Frozen):
    """One launch of agy."""

    origin: Origin
    budget: int = 0  # what was left of `--timeout`
    resumes: str = ""  # the conversation that agy was asked to go on in
    conversation: str = ""  # the one that it named
    after_denial: bool = False  # It is the repair of a turn that ended on a soft denial.


class Evidence(Frozen):
    """What the latest turn has shown."""

    signs: frozenset[Sign] = frozenset()
    worked: bool = False
    may_have_written: bool = False
    ended_on_denial: bool = False
    awaits_background: bool = False
    # From the first result, if it came before we stopped agy.
    status: str | None = None
    has_response: bool = False
    reported_no_usage: bool = False
    # Only if agy exited by itself.
    exit_code: int | None = None


class CheckResults(Frozen):
    """What the runs of the `--verify` command have shown. None stands for no result."""

    passed_before: bool | None = None  # in the job's first run of it, before agy
    # After the latest turn:
    ended: bool = False
    read_changes: bool | None = None  # whether it read any file that agy changed
    control_passed: bool | None = None  # with agy's changes to the check left out


class Run(Frozen):
    """The flags are explained at the top of rules.py."""

    terms: Terms
    place: Place = State.PREFLIGHT

    deadline: int | None = SETUP_LIMIT  # of the place
    first_launch_at: int = 0
    progress_due: int | None = None

    turns: tuple[Turn, ...] = ()
    evidence: Evidence = Evidence()
    spent: Usage = Usage()
    findings: Findings | None = None
    check: CheckResults = CheckResults()

    cause: str = ""  # a `Status`
    cancelled: bool = False
    signalled: bool = False
    survivors: bool = False
    verified: bool = False
    stalled: bool = False

    @property
    def state(self) -> State:
        return state_of(self.place)

    @property
    def turn(self) -> Turn:
        """The latest turn; or before the first, one in which nothing has happened."""
        return self.turns[-1] if self.turns else Turn(Origin.TASK)

    @property
    def conversation(self) -> str:
        """The one that agy last named. A repair is in its conversation from the start."""
        turn = self.turn
        return turn.conversation or (turn.resumes if turn.origin is Origin.REPAIR else "")

    @property
    def retried(self) -> bool:
        return any(turn.origin is Origin.RETRY for turn in self.turns)

    @property
    def repairs(self) -> int:
        return sum(turn.origin is Origin.REPAIR for turn in self.turns)

    @property
    def hard_deadline(self) -> int:
        return self.first_launch_at + self.terms.limits.wrapper_timeout

    def time_left(self, at: int) -> int:
        return self.first_launch_at + self.terms.limits.timeout - at

    @property
    def next_deadline(self) -> int | None:
        """The earliest time at which a tick fires a rule. Only a finished run has none."""
        deadlines = [self.deadline]
        if self.place in LIVE or self.place in (State.RETRYING, Stage.RETRUST):
            deadlines.append(self.hard_deadline)
        if self.place is State.STREAMING:
            deadlines.append(self.progress_due)
        return min((deadline for deadline in deadlines if deadline is not None), default=None)
