"""The one exception by which anything of ours says no."""

from .machine.events import Failed
from .machine.facts import Call
from .machine.status import Status

REFUSED = "REFUSED"  # the status of an `undo` or `apply` that found later work in its way
SANDBOX_ADVICE = "Ask the user to let this one command run outside the host's sandbox."


class Problem(Exception):
    """A status, one sentence on why, and what to do next: words, a command of ours, or both."""

    def __init__(self, status: str, reason: str, next: str = "", call: Call | None = None) -> None:
        super().__init__(reason)
        self.status, self.reason, self.next, self.call = status, reason, next, call

    def as_event(self) -> Failed:
        return Failed(Status(self.status), self.reason, self.next, self.call)


def invalid(reason: str, next: str = "Correct the command; --help lists its options.") -> Problem:
    return Problem(Status.INVALID_REQUEST, reason, next)


def unwritable(reason: str) -> Problem:
    return Problem(Status.HOST_SANDBOX_BLOCKED, reason, SANDBOX_ADVICE)


def call_on(verb: str, run_id: str, *arguments: tuple[str, str]) -> Call:
    return Call(verb, (("run", run_id), *arguments))
