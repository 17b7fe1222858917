"""Reading what a receipt records, without judging it. This works for receipts of any rule table."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, BinaryIO

from ..codec import decode, encode
from ..machine.events import Published
from ..machine.places import State
from ..machine.run import Run
from ..problem import invalid
from ..store.folders import RunFolder
from .format import Header, Line, Unreadable, last_line, lines_after, read, sha256

if TYPE_CHECKING:  # An ended run's status needs no fold, and must start quickly.
    from .history import History, Summary


@contextmanager
def opened(folder: RunFolder) -> Iterator[BinaryIO]:
    try:
        with folder.receipt.open("rb") as file:
            yield file
    except (OSError, Unreadable) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise invalid(f"{folder.receipt} cannot be read: {why}.", "Name another run, or tell the user.") from error


def header_of(folder: RunFolder) -> Header:
    with opened(folder) as file:
        return _whole(read(file)[0])


def digest_of(folder: RunFolder) -> str:
    with opened(folder) as file:
        return sha256(file)


def ending_of(folder: RunFolder) -> Published | None:
    """The verdict and its report, if the run has ended. Only the receipt's end is read."""
    with opened(folder) as file:
        last = last_line(file)
        event = last.event() if last and last.target == State.DONE else None
    return event if isinstance(event, Published) else None


def history_of(folder: RunFolder) -> "History":
    """The fold of the whole receipt."""
    from .history import History

    with opened(folder) as file:
        header, lines = read(file)
        history = History(_whole(header).run_id, Run(_whole(header).terms))
        _fold(history, lines, _whole(header))
    return history


def summary_of(folder: RunFolder) -> "Summary":
    """How the run stands, at a cost that does not grow with a live run's receipt."""
    from .history import Summary

    header = header_of(folder)
    try:
        saved = json.loads(folder.checkpoint.read_bytes())
        saved["summary"]["run"]["terms"] = encode(header.terms)
        summary: Summary = decode(Summary, saved["summary"])
        offset = decode(int, saved["offset"])
    except (OSError, ValueError, TypeError, KeyError):
        return history_of(folder)
    with opened(folder) as file:
        file.seek(offset)
        _fold(summary, lines_after(file), header)
    return summary


def age_of(header: Header) -> int:
    """Milliseconds since the run began."""
    with suppress(ValueError, TypeError):
        return max(0, int((datetime.now(UTC) - datetime.fromisoformat(header.started)).total_seconds() * 1000))
    return 0


def _fold(summary: "Summary", lines: Iterable[Line], header: Header) -> None:
    from .upgrade import fold

    for line in lines:
        fold(summary, line, header.format)


def _whole(header: Header | None) -> Header:
    if header is None:
        raise Unreadable("it ends inside its header")
    return header
