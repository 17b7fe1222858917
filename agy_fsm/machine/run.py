"""All that the machine remembers about a run. It stays small however much agy says."""

from dataclasses import dataclass

from .facts import Findings, Sign
from .states import LIVE, Stage, State
from .status import Status
from .terms import MINUTE, SECOND, Terms

SETUP_LIMIT = 5 * MINUTE
RETRY_PAUSE = 1 * SECOND
PROGRESS_INTERVAL = 1 * MINUTE
# The verify stage takes its limit from the terms.
STAGE_LIMITS = {
    Stage.LINGER: 5 * SECOND,
    Stage.TERMINATE: 4 * SECOND,
    Stage.KILL: 4 * SECOND,
    Stage.INSPECT: 5 * MINUTE,
    Stage.ABORT_VERIFY: 4 * SECOND,
    Stage.PUBLISH: 1 * MINUTE,
}


@dataclass(frozen=True)
class Evidence:
    """What one attempt has shown."""

    signs: frozenset[Sign] = frozenset()
    worked: bool = False
    may_have_written: bool = False
    ended_on_denial: bool = False
    # From the first result, if it came before we stopped agy.
    status: str | None = None
    has_response: bool = False
    reported_no_usage: bool = False
    # Only if agy exited by itself.
    exit_code: int | None = None


@dataclass(frozen=True)
class Run:
    terms: Terms
    state: State = State.PREFLIGHT
    stage: Stage | None = None

    deadline: int | None = SETUP_LIMIT  # of the current state or stage
    first_launch_at: int = 0
    progress_due: int | None = None

    launches: int = 0
    evidence: Evidence = Evidence()
    cause: Status | None = None  # why we cut the run short; the first one stands
    cancelled: bool = False
    signalled: bool = False
    survivors: bool = False
    findings: Findings | None = None
    verified: bool = False

    @property
    def hard_deadline(self) -> int:
        return self.first_launch_at + self.terms.limits.wrapper_timeout

    def budget_left(self, at: int) -> int:
        return self.first_launch_at + self.terms.limits.timeout - at

    @property
    def next_deadline(self) -> int | None:
        """The earliest time at which a tick fires a rule. Only a finished run has none."""
        deadlines = [self.deadline]
        if self.state in LIVE or self.state is State.RETRYING:
            deadlines.append(self.hard_deadline)
        if self.state is State.STREAMING:
            deadlines.append(self.progress_due)
        return min((deadline for deadline in deadlines if deadline is not None), default=None)
