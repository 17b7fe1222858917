"""Turns the bytes of one launch of agy into the machine's events."""

import json
from typing import Any

from ..machine.events import Activity, Answered, Diagnosed, Event, Identified
from ..machine.facts import Sign, Usage
from . import wording
from .diagnostics import Diagnostics, redact, signs_of
from .framing import LINE_LIMIT, Framer
from .steps import ToolSteps
from .values import as_list, as_object, as_text, as_usage

_decode = json.JSONDecoder(strict=False).raw_decode
_MOST_RESULTS = 10


class Stream:
    """Each method returns the events that its input completes. No input makes one raise."""

    def __init__(self, original: str = "", line_limit: int = LINE_LIMIT) -> None:
        self._stdout, self._stderr = Framer(line_limit), Framer(line_limit)
        self._diagnostics = Diagnostics()
        self._tools = ToolSteps(original)
        self._conversation = ""
        self._results = 0
        self._reported: set[Sign] = set()
        self._events: list[Event] = []
        # Steps that are no tool, merged until the next other event. None if there has been none.
        self._deltas: list[str] | None = None
        self._usage: Usage | None = None

    def stdout(self, chunk: bytes) -> list[Event]:
        stray = []
        for line in self._stdout.feed(chunk).split("\n"):
            try:
                message = _decode(line)[0]
            except (ValueError, RecursionError):
                message = _behind_padding(line)
            if type(message) is dict:
                self._read(message)
            elif line.strip():
                stray.append(line)
        if stray:
            self._report(Sign.UNPARSED)
            # A torn event may hold the answer's words, or a tool's output. Neither is a diagnostic.
            self._diagnose("\n".join(line for line in stray if '"event"' not in line))
        return self._take()

    def stderr(self, chunk: bytes) -> list[Event]:
        self._diagnose(self._stderr.feed(chunk))
        return self._take()

    def close(self) -> list[Event]:
        events = self.stdout(b"\n") + self.stderr(b"\n")
        closing = Diagnosed(self._diagnostics.rest(), (), self._tools.wanted_rules(self._denied_actions))
        return events if closing == Diagnosed() else [*events, closing]

    @property
    def _denied_actions(self) -> set[str]:
        return self._diagnostics.denied_actions

    def _read(self, message: dict[str, Any]) -> None:
        kind = message.get("event")
        payload = message.get(kind) if type(kind) is str else None
        if kind not in ("step_update", "init", "result") or type(payload) is not dict:
            self._report(Sign.UNPARSED)
            return
        if not self._conversation:
            self._identify(as_text(message.get("conversation_id") or payload.get("conversation_id")))
        if kind == "result":
            self._read_result(payload)
        elif kind == "init":
            self._deltas = self._deltas or []
        elif type(step_type := payload.get("step_type")) is str:
            self._read_step(step_type, payload)
        else:
            self._report(Sign.UNPARSED)

    def _identify(self, conversation: str) -> None:
        if conversation:
            self._conversation = conversation
            self._emit(Identified(conversation[:200]))

    def _read_step(self, step_type: str, step: dict[str, Any]) -> None:
        is_tool = step_type not in wording.INERT_STEPS or step.get("tool_name")
        if is_tool and (tool := self._tools.read(step)):
            self._emit(Activity(tool=tool))
        else:
            if self._deltas is None:
                self._deltas = []
            if step_type == "agent_response" and type(delta := step.get("text_delta")) is str:
                self._deltas.append(delta)
        if "usage" in step and step.get("state") != "ACTIVE" and (usage := as_usage(step["usage"])):
            self._deltas, self._usage = self._deltas or [], usage + (self._usage or Usage())

    def _read_result(self, result: dict[str, Any]) -> None:
        status = as_text(result.get("status"))[:80]
        error = result.get("error") or ""
        error = as_text(error if type(error) is str else _as_json(error))[:20_000]
        signs = signs_of(error)
        if status in wording.STATUSES:
            signs.add(wording.STATUSES[status])
        if reason := result.get("finished_reason"):
            signs.add(wording.FINISHED_REASONS.get(as_text(reason), Sign.UNFINISHED))
        if error:
            signs.add(Sign.FATAL)
        if denied := result.get("denied_actions"):
            signs.add(Sign.DENIED)
            actions = (as_text(as_object(entry).get("action"))[:40] for entry in as_list(denied))
            self._denied_actions.update(action for action in actions if action.isidentifier())
        structured = _as_json(result["structured_output"]) if "structured_output" in result else ""
        self._results += 1
        if self._results <= _MOST_RESULTS:
            response, usage = as_text(result.get("response")), as_usage(result.get("usage"))
            self._emit(Answered(status, response, redact(error), tuple(sorted(signs)), usage, structured))

    def _diagnose(self, lines: str) -> None:
        text, signs = self._diagnostics.sift(lines)
        if text:
            self._emit(Diagnosed(text, signs))

    def _report(self, sign: Sign) -> None:
        if sign not in self._reported:
            self._reported.add(sign)
            self._emit(Diagnosed(signs=(sign,)))

    def _emit(self, event: Event) -> None:
        self._merge_deltas()
        self._events.append(event)

    def _merge_deltas(self) -> None:
        if self._deltas is not None:
            self._events.append(Activity(as_text("".join(self._deltas)), usage=self._usage))
            self._deltas = self._usage = None

    def _take(self) -> list[Event]:
        if self._stdout.dropped or self._stderr.dropped:
            self._report(Sign.OVERSIZED)
        self._merge_deltas()
        events, self._events = self._events, []
        return events


def _behind_padding(line: str) -> object:
    try:
        return _decode(line.lstrip("\ufeff \t\r"))[0]
    except (ValueError, RecursionError):
        return None


def _as_json(value: object) -> str:
    try:
        return "" if value is None else as_text(json.dumps(value, ensure_ascii=False))
    except RecursionError:
        return ""
