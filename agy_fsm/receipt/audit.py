"""Replays a receipt through the rules, and says where the two first part."""

from collections import Counter
from dataclasses import dataclass, field
from typing import BinaryIO

from ..machine.events import Event
from ..machine.places import Stage, State
from ..machine.rules import DIGEST, RULES
from ..machine.run import Run
from ..machine.step import begin, step
from .format import FORMAT, Damaged, Header, Line, read
from .history import History
from .trail import Trail
from .upgrade import fold

_START = Line(0, 0, State.PREFLIGHT, State.PREFLIGHT, "", {"link": ""})
_RULE_NAMES = {rule.name for rule in RULES}


@dataclass
class Moment:
    """A transition on the timeline, or a stretch of them inside one state by one rule."""

    at: int
    source: str
    target: str
    rule: str
    count: int = 1


@dataclass
class Audit:
    """What a receipt shows, as far as the first line that disagrees."""

    # Both are None if the receipt ends, or is damaged, inside its header.
    header: Header | None = None
    history: History | None = None
    trail: Trail = field(default_factory=Trail)
    last: Line = _START
    problem: Damaged | None = None
    timeline: list[Moment] = field(default_factory=list)
    time_in_state: Counter[str] = field(default_factory=Counter)

    @property
    def finished(self) -> bool:
        return self.last.target == State.DONE

    @property
    def replayed(self) -> bool:
        """False for a receipt of another rule table, of which only the continuity is checked."""
        return self.header is not None and (self.header.format, self.header.rules) == (FORMAT, DIGEST)

    def accept(self, line: Line, history: History) -> None:
        _check_continuity(self.last, line)
        assert self.header
        event: Event | None
        if self.replayed:
            event = line.event()
            history.add(event, _replay(history.run, line, event))
        else:
            event = fold(history, line, self.header.format)
        self.trail.add(line, event, len(history.run.turns))
        self.time_in_state[line.source] += line.at - self.last.at
        if line.source == line.target == self.last.source and line.rule == self.last.rule:
            self.timeline[-1].count += 1
        else:
            self.timeline.append(Moment(line.at, line.source, line.target, line.rule))
        self.last = line


def audit(file: BinaryIO) -> Audit:
    """Raises `Unreadable` for a file that is no receipt. A damaged one is a finding, not an error."""
    result = Audit()
    try:
        result.header, lines = read(file)
        if result.header:
            result.history = History(result.header.run_id, begin(result.header.terms).run)
            for line in lines:
                result.accept(line, result.history)
    except Damaged as problem:
        result.problem = problem
    return result


def _check_continuity(last: Line, line: Line) -> None:
    if last.target == State.DONE:
        raise Damaged(line.row, "nothing may follow `done`")
    if line.number != last.number + 1:
        raise Damaged(line.row, f"transition {line.number} stands where {last.number + 1} belongs")
    if line.source != last.target:
        raise Damaged(line.row, f"it starts from {line.source}, but the run was in {last.target}")
    if line.at < last.at:
        raise Damaged(line.row, "its time is earlier than the line before")
    if line.fields.get("link") != line.link_after(last.fields["link"]):
        raise Damaged(line.row, "it was not written after the line before: its link does not match")


def _replay(run: Run, line: Line, event: Event) -> Run:
    run, rule, _ = step(run, event)
    if rule is None:
        raise Damaged(line.row, f"no rule accepts this `{line.kind}` in {line.source}")
    # A name that the table lacks is that of a rule which has been renamed since.
    other_rule = line.rule != rule.name and line.rule in _RULE_NAMES
    stage = run.place if isinstance(run.place, Stage) else None
    if other_rule or (run.state, stage) != (line.target, line.fields.get("stage")):
        claimed = line.fields.get("stage", line.target)
        raise Damaged(line.row, f"the rules give `{rule.name}` to {run.place}, not `{line.rule}` to {claimed}")
    return run
