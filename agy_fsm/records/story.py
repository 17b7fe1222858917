"""What a run has shown so far, gathered from its events: as they happen, or later from its receipt."""

from collections import Counter, deque
from dataclasses import dataclass, field

from ..machine import events
from ..machine.facts import Findings, Phase, ToolStep, Usage

KEPT_TEXT = 1_000_000  # characters; the receipt has the rest


@dataclass
class Story:
    run_id: str
    last_event: str = ""
    agy_version: str = ""
    directory: str = ""
    containment: str = ""
    warnings: dict[str, str] = field(default_factory=dict)
    failures: list[events.Failed] = field(default_factory=list)
    cancelled_by: str = ""

    launches: int = 0
    conversation: str = ""
    first_attempt: str = ""  # its conversation, once there is a second
    diagnostics: list[str] = field(default_factory=list)
    own_diagnostics_from: int = 0  # the earlier ones are the first attempt's
    wanted_rules: tuple[str, ...] = ()
    result: events.Answered | None = None
    exit_code: int | None = None
    processes_ended: int = 0

    last_activity_at: int = 0
    streamed_chars: int = 0
    usage: Usage = field(default_factory=Usage)
    open_tools: dict[int, str] = field(default_factory=dict)
    completed_tools: Counter[str] = field(default_factory=Counter)
    failed_tools: int = 0
    denials: deque[ToolStep] = field(default_factory=lambda: deque(maxlen=10))
    written: dict[str, None] = field(default_factory=dict)  # an ordered set
    named_original: bool = False

    findings: Findings | None = None
    verification: events.Verified | None = None

    _text: deque[str] = field(default_factory=deque)
    _text_length: int = 0

    @property
    def streamed(self) -> str:
        return "".join(self._text)

    @property
    def response(self) -> str:
        return self.result.response if self.result and self.result.response.strip() else ""

    @property
    def response_chars(self) -> int:
        return len(self.response) or self.streamed_chars

    @property
    def open_tool(self) -> str:
        return next(reversed(self.open_tools.values()), "")

    def tail(self, length: int) -> str:
        tail = ""
        for text in reversed(self._text):
            if len(tail := text[-length:] + tail) >= length:
                break
        return tail[-length:]

    def add(self, event: events.Event) -> None:
        self.last_event = event.kind()
        match event:
            case events.Activity():
                self._add_activity(event)
            case events.Passed():
                self.agy_version = event.agy_version or self.agy_version
                self.directory = event.directory
                self.warnings.update(event.warnings)
            case events.Failed():
                self.failures.append(event)
            case events.Cancelled():
                self.cancelled_by = self.cancelled_by or event.by
            case events.Started():
                self._start_attempt(event)
            case events.Identified():
                self.conversation = event.conversation
            case events.Diagnosed():
                self.diagnostics += event.text.split("\n") if event.text else []
                self.wanted_rules = event.wanted_rules or self.wanted_rules
            case events.Answered():
                self.result = self.result or event
            case events.Exited():
                self.exit_code = event.code
            case events.Reaped():
                self.processes_ended += event.ended
            case events.Inspected():
                self.findings = event.findings
            case events.Verified():
                self.verification = event

    def _start_attempt(self, event: events.Started) -> None:
        self.launches += 1
        self.containment, self.last_activity_at = event.containment, event.at
        self.first_attempt, self.conversation = self.conversation, ""
        self.result = self.exit_code = None
        self.own_diagnostics_from = len(self.diagnostics)

    def _add_activity(self, event: events.Activity) -> None:
        self.last_activity_at = event.at
        if event.usage:
            self.usage += event.usage
        if event.tool:
            self._add_tool(event.tool)
        if event.text:
            self.streamed_chars += len(event.text)
            self._text.append(event.text)
            self._text_length += len(event.text)
            while self._text_length - len(self._text[0]) >= KEPT_TEXT:
                self._text_length -= len(self._text.popleft())

    def _add_tool(self, tool: ToolStep) -> None:
        self.named_original |= tool.names_original
        self.open_tools.pop(tool.index, None)
        if tool.phase is Phase.ACTIVE:
            if len(self.open_tools) < 1000:
                self.open_tools[tool.index] = tool.name
        elif tool.phase is Phase.DONE:
            known = tool.name in self.completed_tools or len(self.completed_tools) < 100
            self.completed_tools[tool.name if known else "others"] += 1
        else:
            self.failed_tools += 1
        if tool.phase in (Phase.SOFT_DENIED, Phase.VETOED):
            self.denials.append(tool)
        if tool.wrote:
            self.written[tool.wrote] = None
