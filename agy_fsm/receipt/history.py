"""The one fold of a run's events, which serves the live run and every reader of its receipt.

The machine's `Run` holds all that decides anything. Beside it are gathered the words and figures that are only
shown: in a `Summary` those that a glance needs, and in a `History` also those that a handoff does.
"""

from collections import Counter, deque
from dataclasses import dataclass, field

from ..agy.wording import FILE_WRITERS
from ..machine import events
from ..machine.facts import Artifact, Capability, Phase, Sign, ToolStep
from ..machine.run import Run
from ..machine.status import Status

KEPT_TEXT = 1_000_000  # characters; the receipt has the rest
TAIL = 600  # characters
MOST_STEPS_KEPT = 1000
_REFUSED = (Phase.SOFT_DENIED, Phase.VETOED)


@dataclass
class Summary:
    """How a run stands. It stays small, so that it can be saved as a checkpoint and taken up again."""

    run_id: str
    run: Run
    last_event: str = ""
    last_event_at: int = 0
    last_activity_at: int = 0
    cancelled_by: str = ""
    warnings: dict[str, str] = field(default_factory=dict)
    open_tools: dict[int, ToolStep] = field(default_factory=dict)
    tools_completed: int = 0
    streamed_chars: int = 0
    answer_chars: int = 0
    tail: str = ""  # of the answer, or else of the streamed text

    @property
    def open_tool(self) -> ToolStep | None:
        return next(reversed(self.open_tools.values()), None)

    @property
    def response_chars(self) -> int:
        return self.answer_chars or self.streamed_chars

    @property
    def status_if_unfinished(self) -> Status:
        """The status if the supervisor is dead. A run that was stopped on request stays that, whatever killed it."""
        return Status.INTERRUPTED if self.run.cause == Status.INTERRUPTED else Status.ABANDONED

    def add(self, event: events.Event, after: Run) -> None:
        """Takes in an event, and the run that the machine made of it."""
        if len(after.turns) > len(self.run.turns):
            self._begin_turn(event)
        self.run, self.last_event, self.last_event_at = after, event.kind(), event.at
        self._note(event)

    def _begin_turn(self, event: events.Event) -> None:
        self.last_activity_at, self.streamed_chars, self.answer_chars, self.tail = event.at, 0, 0, ""

    def _note(self, event: events.Event) -> None:
        match event:
            case events.Activity():
                self.last_activity_at = event.at
                if event.tool:
                    self._note_tool(event.tool)
                if event.text:
                    self._note_text(event.text)
            case events.Answered() if not self.answer_chars and event.has_response:
                self.answer_chars, self.tail = len(event.response), event.response[-TAIL:]
            case events.Passed():
                self.warnings.update(event.warnings)
            case events.Cancelled():
                self.cancelled_by = self.cancelled_by or event.by

    def _note_tool(self, tool: ToolStep) -> None:
        self.open_tools.pop(tool.index, None)
        if tool.phase is Phase.ACTIVE and len(self.open_tools) < MOST_STEPS_KEPT:
            self.open_tools[tool.index] = tool
        self.tools_completed += _completions(tool)

    def _note_text(self, text: str) -> None:
        self.streamed_chars += len(text)
        self.tail = (self.tail + text[-TAIL:])[-TAIL:]


@dataclass
class History(Summary):
    """All that a run has shown. What is marked as a turn's is of the latest one."""

    agy_version: str = ""
    directory: str = ""
    seen_at: str = ""
    can: frozenset[Capability] = frozenset()  # what the run's isolation does
    no_view: str = ""  # why it has no view
    commit: str = ""  # the full id of the one that the job started from; empty if there is none, or no record
    containment: str = ""
    artifacts: list[Artifact] = field(default_factory=list)
    failures: list[events.Failed] = field(default_factory=list)
    diagnostics: list[str] = field(default_factory=list)
    processes_ended: int = 0
    baseline: events.Baselined | None = None  # the check's first run, if this run made it
    check_wrote: tuple[str, ...] = ()  # in that first run
    verification: events.Verified | None = None  # the latest, which may be of an earlier turn
    control: events.Controlled | None = None  # the run without agy's changes to the check that followed it

    completed_tools: Counter[str] = field(default_factory=Counter)
    failed_tools: int = 0
    denials: deque[ToolStep] = field(default_factory=lambda: deque(maxlen=10))
    written: dict[str, None] = field(default_factory=dict)  # an ordered set of what file tools wrote
    commands: dict[str, None] = field(default_factory=dict)  # and of the first targets of other steps that may write
    subagent_folders: dict[str, None] = field(default_factory=dict)
    named_original: bool = False
    redirects: dict[tuple[int, int], tuple[str, ...]] = field(default_factory=dict)  # by turn and step
    hidden_named: dict[str, None] = field(default_factory=dict)

    # The turn's
    first_diagnostic: int = 0  # an index into `diagnostics`
    wanted_rules: tuple[str, ...] = ()
    result: events.Answered | None = None
    exit_code: int | None = None

    _unbounded_steps: int = 0
    _text: deque[str] = field(default_factory=deque)
    _text_length: int = 0

    @property
    def view(self) -> str:
        """For people: `private`, or `none` and why. Whatever depends on the isolation asks `can`."""
        return "private" if self.can else f"none: {self.no_view or 'not needed'}"

    @property
    def streamed(self) -> str:
        return "".join(self._text)

    @property
    def response(self) -> str:
        return self.result.response if self.result and self.result.has_response else ""

    @property
    def may_write_anywhere(self) -> bool:
        """Whether some step ran, or is still open, whose writes it does not name: a command, say."""
        unfinished = any(not tool.read_only for tool in self.open_tools.values())
        return self._unbounded_steps > 0 or unfinished

    def _begin_turn(self, event: events.Event) -> None:
        super()._begin_turn(event)
        self.first_diagnostic, self.wanted_rules, self.result, self.exit_code = len(self.diagnostics), (), None, None
        self._text, self._text_length = deque(), 0

    def _note(self, event: events.Event) -> None:
        super()._note(event)
        match event:
            case events.Activity():
                pass  # Its parts were noted above.
            case events.Passed():
                self.agy_version = event.agy_version or self.agy_version
                if event.directory:
                    self.directory, self.seen_at = event.directory, event.seen_at or event.directory
                self.can, self.no_view = self.can | event.can, event.no_view or self.no_view
                self.commit, self.check_wrote = event.commit or self.commit, event.check_wrote or self.check_wrote
                self.artifacts += event.artifacts
            case events.Baselined():
                self.baseline = event
            case events.Failed():
                self.failures.append(event)
            case events.Started():
                self.containment = event.containment
            case events.Diagnosed():
                self.diagnostics += event.text.split("\n") if event.text else []
                self.wanted_rules = event.wanted_rules or self.wanted_rules
                if Sign.OVERSIZED in event.signs:  # The line that was dropped may have been any step.
                    self._unbounded_steps += 1
            case events.Answered():
                self.result = self.result or event
            case events.Exited():
                self.exit_code = event.code
            case events.Reaped():
                self.processes_ended += event.ended
            case events.Verified():
                self.verification, self.control = event, None
            case events.Controlled():
                self.control = event

    def _note_tool(self, tool: ToolStep) -> None:
        super()._note_tool(tool)
        self.named_original |= tool.names_original
        self.hidden_named |= dict.fromkeys(tool.hidden)
        if tool.phase in _REFUSED:
            self.redirects.pop((len(self.run.turns), tool.index), None)
        elif tool.redirects and self.run.terms.posture.read_only:
            self.redirects[len(self.run.turns), tool.index] = tool.redirects
        if tool.folder and len(self.subagent_folders) < MOST_STEPS_KEPT:
            self.subagent_folders[tool.folder] = None
        if tool.phase is Phase.ACTIVE:
            return
        name = tool.name if tool.name in self.completed_tools or len(self.completed_tools) < 100 else "others"
        self.completed_tools[name] += _completions(tool)
        self.failed_tools += tool.phase is not Phase.DONE
        if tool.phase in _REFUSED:
            self.denials.append(tool)
        if tool.wrote:
            self.written[tool.wrote] = None
        elif not tool.read_only:
            self._note_unnamed_writes(tool)

    def _note_unnamed_writes(self, tool: ToolStep) -> None:
        if tool.phase not in _REFUSED:
            self._unbounded_steps += 1
            if tool.target and len(self.commands) < MOST_STEPS_KEPT:
                self.commands[tool.target] = None
        elif tool.corrects and tool.name not in FILE_WRITERS:
            self._unbounded_steps -= 1

    def _note_text(self, text: str) -> None:
        super()._note_text(text)
        self._text.append(text)
        self._text_length += len(text)
        while self._text_length - len(self._text[0]) >= KEPT_TEXT:
            self._text_length -= len(self._text.popleft())


def _completions(tool: ToolStep) -> int:
    """What a report of a step adds to the count of completed ones."""
    return -1 if tool.corrects else int(tool.phase is Phase.DONE)
