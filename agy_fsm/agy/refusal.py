"""How a check stops a run before any token is spent."""

from ..machine.events import Failed
from ..machine.status import Status


class Refusal(Exception):
    def __init__(self, status: Status, reason: str, advice: str) -> None:
        super().__init__(reason)
        self.failure = Failed(status, reason, advice)
