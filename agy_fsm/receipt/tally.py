"""The few figures of a run that `usage` adds up, read without replaying its receipt."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from ..codec import decode
from ..machine.facts import Usage
from ..machine.places import State
from ..machine.status import Status
from ..store.folders import RunFolder
from .format import Line, Unreadable, last_line, lines_after, read
from .reader import summary_of


class Tally(NamedTuple):
    started: datetime
    workspace: str
    status: str
    milliseconds: int
    tokens: int


def tally_of(folder: RunFolder) -> Tally:
    """Raises OSError, `Unreadable`, `Problem`, TypeError or ValueError for a receipt that gives no figures."""
    with open(folder.receipt, "rb") as file:
        header, _ = read(file)
        if header is None:
            raise Unreadable("it ends inside its header")
        started, workspace, transitions = datetime.fromisoformat(header.started), header.posture.workspace, file.tell()
        last = last_line(file)
        if last and last.target == State.DONE and last.kind == "published":
            tokens = decode(dict, last.fields.get("report")).get("tokens")
            if tokens is None:
                file.seek(transitions)
                tokens = _tokens_of_format_1(lines_after(file), header.terms.resumes)
            return Tally(started, workspace, decode(str, last.fields.get("status")), last.at, decode(int, tokens))
    live, summary = folder.is_live(), summary_of(folder)
    status = Status.RUNNING if live else summary.status_if_unfinished
    return Tally(started, workspace, status, summary.last_event_at, summary.run.spent.tokens)


def _tokens_of_format_1(lines: Iterable[Line], resumed: bool) -> int:
    """Its report has no total, so the usage of its events is added up, as the machine would."""
    tokens = 0
    for line in lines:
        if "usage" in line.fields:
            reported = decode(Usage, line.fields["usage"]).tokens
            if line.kind == "activity":
                tokens += reported
            elif not resumed:  # A result's usage covers its whole conversation.
                tokens = max(tokens, reported)
    return tokens
