"""`--attach`: material that travels in the prompt."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from ..agy.diagnostics import uncoloured
from ..machine.terms import Limits
from ..problem import invalid
from .task import SIZE_LIMIT, decoded, read_file
from .values import Attachment


def from_file(path: str) -> Attachment:
    return from_bytes(path, read_file(path, Limits().idle_timeout))


def from_bytes(name: str, data: bytes) -> Attachment:
    """The text as it would read from a clean file, without colours."""
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) and len(data) <= SIZE_LIMIT:  # as Windows PowerShell's `>` saves
        data = data.decode("utf-16", "replace").encode()
    # A diff or a log holds whatever bytes its sources did, so a stray one is no reason to refuse it.
    text = uncoloured(decoded(data, f"--attach {name}", errors="replace"))
    if not text.strip():
        raise invalid(f"--attach {name} is empty.", "Check the command that made it, or leave it out.")
    return Attachment(name, text)
