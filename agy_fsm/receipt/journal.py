"""The journal's format: one Markdown line for each transition of a job. See docs/receipts.md.

Reading a journal is replaying it, so no reader can take the word of one that the rules would not have written.
"""

import codecs
import hashlib
import json
import re
from typing import NamedTuple

from ..codec import decode, encode
from ..machine.job.events import JOB_EVENTS, JobEvent
from ..machine.job.memory import JobMemory
from ..machine.job.places import JobPlace
from ..machine.job.rules import JobRule
from ..machine.job.step import step_job
from .format import Damaged, code_span

JOURNAL = "journal.md"
WITHHELD = "withheld"  # for the digest of a file from which a short secret could be guessed
HEAD = (b"# agy-fsm journal", b"", b"- format: `1`", b"")

_LINE = re.compile(rb"- \d+ `([^`]*)` \*\*[a-z-]+ -> [a-z-]+\*\* \([a-z-]+\) `(\{[^`]*\})` `[0-9a-f]{64}`")
_KINDS = {event.kind(): event for event in JOB_EVENTS}


class Actor(NamedTuple):
    """Who caused a transition, and when. What is not known is empty."""

    at: str = ""  # ISO 8601, in UTC
    user: str = ""
    host: str = ""


class Entry(NamedTuple):
    actor: Actor
    source: JobPlace
    target: JobPlace
    rule: JobRule
    event: JobEvent
    line: bytes
    sha256: str  # of this line and the digest before it, so it covers the journal up to here


class Journal:
    """A job's transitions, and the memory that they add up to."""

    def __init__(self) -> None:
        self.memory = JobMemory()
        self.entries: list[Entry] = []
        self.damage: Damaged | None = None  # at the first line that disagrees; nothing after it was read

    @classmethod
    def read(cls, data: bytes) -> "Journal":
        """A last line without its end was cut short by a crash, and its effect never ran."""
        journal, rows = cls(), data.removeprefix(codecs.BOM_UTF8).split(b"\n")[:-1]
        try:
            for number, row in enumerate(map(bytes.rstrip, rows), 1):
                if number <= len(HEAD) and row != HEAD[number - 1]:
                    raise Damaged(number, "it is not the head of a journal that this release reads")
                if number > len(HEAD) and row:
                    journal._replay(row, number)
        except Damaged as damage:
            journal.damage = damage
        return journal

    @property
    def sha256(self) -> str:
        return self.entries[-1].sha256 if self.entries else ""

    def text(self) -> bytes:
        return b"".join(line + b"\n" for line in (*HEAD, *(entry.line for entry in self.entries)))

    def accepts(self, event: JobEvent) -> bool:
        return step_job(self.memory, event).rule is not None

    def add(self, event: JobEvent, actor: Actor) -> Entry | None:
        """Steps the machine. None if no rule accepts the event."""
        after, rule = step_job(self.memory, event)
        if rule is None:
            return None
        fields = {"kind": event.kind(), "user": actor.user, "host": actor.host} | encode(event)
        move = f"**{self.memory.place} -> {after.place}** ({rule.name})"
        words = f"- {len(self.entries) + 1} `{actor.at}` {move} {code_span(fields)}".encode()
        digest = _digest(self.sha256, words)
        entry = Entry(actor, self.memory.place, after.place, rule, event, b"%s `%s`" % (words, digest.encode()), digest)
        self.memory = after
        self.entries.append(entry)
        return entry

    def _replay(self, row: bytes, number: int) -> None:
        if (match := _LINE.fullmatch(row)) is None:
            raise Damaged(number, "it is not a transition")
        words, _, digest = row.rpartition(b" ")
        if _digest(self.sha256, words) != digest.strip(b"`").decode():
            raise Damaged(number, "it was edited, or was not written after the line before: its digest does not match")
        try:
            fields = json.loads(match[2])
            event = decode(_KINDS[fields["kind"]], fields)
            actor = Actor(match[1].decode(), decode(str, fields["user"]), decode(str, fields["host"]))
            after, rule = step_job(self.memory, event)
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise Damaged(number, f"its event is not a valid one ({error})") from error
        if rule is None:
            raise Damaged(number, f"no rule accepts this `{event.kind()}` at {self.memory.place}")
        move = f"**{self.memory.place} -> {after.place}** ({rule.name})"
        if not row.startswith(f"- {len(self.entries) + 1} `{actor.at}` {move} ".encode()):
            raise Damaged(number, f"the rules give transition {len(self.entries) + 1} as {move.replace('*', '')}")
        self.entries.append(Entry(actor, self.memory.place, after.place, rule, event, row, _digest(self.sha256, words)))
        self.memory = after


def _digest(previous: str, words: bytes) -> str:
    return hashlib.sha256(previous.encode() + words).hexdigest()
