"""Reading what a receipt records, without judging it. This works for receipts of any rule table."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import BinaryIO

from ..machine.events import Published
from ..machine.states import State
from . import receipt
from .receipt import Damaged, Header, Line, Unreadable
from .store import RunFolder, StoreError
from .story import Story


@dataclass(frozen=True)
class Recorded:
    header: Header
    story: Story
    last: Line | None

    @property
    def state(self) -> str:
        return self.last.target if self.last else State.PREFLIGHT


@contextmanager
def opened(folder: RunFolder) -> Iterator[BinaryIO]:
    try:
        with folder.receipt.open("rb") as file:
            yield file
    except (OSError, Unreadable) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise StoreError(f"{folder.receipt} cannot be read: {why}.") from error


def header_of(folder: RunFolder) -> Header:
    with opened(folder) as file:
        return _whole(receipt.read(file)[0])


def ending_of(folder: RunFolder) -> Published | None:
    """Reads only the receipt's end."""
    with opened(folder) as file:
        last = receipt.last_line(file)
        event = last.event() if last and last.target == State.DONE else None
    return event if isinstance(event, Published) else None


def read_through(folder: RunFolder) -> Recorded:
    with opened(folder) as file:
        header, lines = receipt.read(file)
        story, last = Story(_whole(header).run_id), None
        for last in lines:
            with suppress(Damaged):  # An event of a kind that only another release knows.
                story.add(last.event())
    return Recorded(_whole(header), story, last)


def age_of(header: Header) -> int:
    """Milliseconds since the run began."""
    with suppress(ValueError, TypeError):
        return max(0, int((datetime.now(UTC) - datetime.fromisoformat(header.started)).total_seconds() * 1000))
    return 0


def _whole(header: Header | None) -> Header:
    if header is None:
        raise Unreadable("it ends inside its header")
    return header
