"""`--attach`: material that travels in the prompt."""

from ..machine.terms import Limits
from ..masking import mask
from ..problem import invalid
from .task import decoded, read_file
from .values import Attachment


def from_file(path: str) -> Attachment:
    return from_bytes(path, read_file(path, Limits().idle_timeout))


def from_bytes(name: str, data: bytes) -> Attachment:
    # A diff or a log holds whatever bytes its sources did, so a stray one is no reason to refuse it.
    text = decoded(data, f"--attach {name}", errors="replace")
    if not text.strip():
        raise invalid(f"--attach {name} is empty.", "Check the command that made it, or leave it out.")
    return Attachment(mask(name), mask(text))
