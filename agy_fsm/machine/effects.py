"""Commands that the machine gives and the runner carries out."""

from dataclasses import dataclass
from enum import Enum, auto

from .terms import Posture


class Command(Enum):
    PREFLIGHT = auto()
    PROBE = auto()
    CLAIM_CONVERSATION = auto()
    WARN_IDLE = auto()
    REPORT_PROGRESS = auto()
    TERMINATE = auto()
    KILL = auto()
    INSPECT = auto()
    VERIFY = auto()
    PUBLISH = auto()


@dataclass(frozen=True)
class Spawn:
    posture: Posture
    budget: int


Effect = Command | Spawn
