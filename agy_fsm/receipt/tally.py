"""The few figures of a run that `usage` adds up. There may be many thousand runs, so only those are decoded."""

import io
import json
import re
from datetime import datetime
from itertools import takewhile
from typing import Any, BinaryIO, NamedTuple

from ..codec import decode
from ..machine.places import State
from ..machine.status import Status
from ..store.folders import RunFolder
from .format import FORMATS, TRANSITIONS, Unreadable, last_line, lines_after
from .reader import summary_of

_WANTED_FIELD = re.compile(rb"\n- (format|started|posture|conversation|continue_latest): `([^`]*)`")


class Tally(NamedTuple):
    started: datetime  # in local time
    workspace: str
    status: str
    milliseconds: int
    tokens: int


def tally_of(folder: RunFolder) -> Tally:
    """Raises `Unreadable` or a `Problem` for a receipt that gives no figures."""
    try:
        with open(folder.receipt, "rb") as file:
            header = _wanted_fields(file)
            started = datetime.fromisoformat(header["started"]).astimezone()
            workspace = decode(str, header["posture"]["workspace"])
            if ending := _ending(file, resumed="conversation" in header or "continue_latest" in header):
                return Tally(started, workspace, *ending)
        live, summary = folder.is_live(), summary_of(folder)
    except (OSError, LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
        raise Unreadable(str(error)) from error
    status = Status.RUNNING if live else summary.status_if_unfinished
    return Tally(started, workspace, status, summary.last_event_at, summary.run.spent.tokens)


def _wanted_fields(file: BinaryIO) -> dict[str, Any]:
    """Reads the header, and leaves the file at its first transition."""
    rows = takewhile(lambda raw: not raw.startswith(TRANSITIONS), file)
    members = b",".join(b'"%s":%s' % field for field in _WANTED_FIELD.findall(b"".join(rows)))
    fields: dict[str, Any] = json.loads(f"{{{members.decode()}}}")
    if fields["format"] not in FORMATS:
        raise ValueError("its format is not known")
    return fields


def _ending(file: BinaryIO, resumed: bool) -> tuple[str, int, int] | None:
    """The status, the milliseconds and the tokens of a run that has ended."""
    transitions, last = file.tell(), last_line(file)
    if last is None or last.target != State.DONE or last.kind != "published":
        return None
    tokens = last.fields["report"].get("tokens")
    if tokens is None:
        file.seek(transitions)
        tokens = _tokens_of_format_1(file, resumed)
    return decode(str, last.fields["status"]), last.at, decode(int, tokens)


def _tokens_of_format_1(transitions: BinaryIO, resumed: bool) -> int:
    """Its report has no total, so the usage of its events is added up, as the machine would."""
    tokens, with_usage = 0, [raw for raw in transitions if b',"usage":{' in raw]
    for line in lines_after(io.BytesIO(b"".join(with_usage))):
        usage = line.fields["usage"]
        reported = usage.get("input", 0) + usage.get("output", 0)
        if line.kind == "activity":
            tokens += reported
        elif not resumed:  # A result's usage covers its whole conversation.
            tokens = max(tokens, reported)
    return tokens
