"""Turns the bytes of one launch of agy into the machine's events."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..machine.events import Activity, Answered, Diagnosed, Event, Identified
from ..machine.facts import Sign, Usage
from ..masking import mask
from . import wording
from .deltas import DeltaLine
from .diagnostics import Diagnostics, without_links
from .framing import LINE_LIMIT, Framer
from .response import Response
from .steps import ToolSteps
from .values import as_list, as_object, as_text, as_usage

_decode = json.JSONDecoder(strict=False).raw_decode
_MOST_RESULTS = 10
_LONGEST_ERROR = 20_000


class Stream:
    """Each method returns the events that its input completes. No input makes one raise."""

    def __init__(
        self, original: str = "", exposed: Sequence[str] = (), hidden: Sequence[Path] = (), line_limit: int = LINE_LIMIT
    ) -> None:
        """`original` is the workspace that an isolated run must leave alone; `exposed` is what agy was given."""
        self._stdout, self._stderr = Framer(line_limit), Framer(line_limit)
        self._diagnostics = Diagnostics()
        self._tools = ToolSteps(original, exposed, hidden)
        self._response = Response()
        self._conversation = ""
        self._results = 0
        self._last_step = ""  # its type
        self._model_was_called = True
        self._reported: set[Sign] = set()
        self._events: list[Event] = []
        # Steps that are no tool are merged into one event, until the next other event.
        self._active = False
        self._text_is_open = False
        self._more_text: DeltaLine | None = None
        self._usage: Usage | None = None

    def stdout(self, chunk: bytes) -> list[Event]:
        self._tools.knows_the_secrets = False
        stray = []
        for line in self._stdout.feed(chunk).split("\n"):
            if self._more_text and (delta := self._more_text.delta_in(line)) is not None:
                self._response.deltas.append(delta)
                self._active = True
            elif type(message := _decoded(line)) is dict:
                self._read(message)
                self._more_text = DeltaLine.like(line, message) if self._text_is_open else None
            elif line.strip():
                stray.append(line)
        if stray:
            self._report(Sign.UNPARSED)
            # A torn event may hold the answer's words, or a tool's output. Neither is a diagnostic.
            self._diagnose("\n".join(line for line in stray if '"event"' not in line))
        return self._take()

    def stderr(self, chunk: bytes) -> list[Event]:
        if lines := self._stderr.feed(chunk):
            self._diagnose(lines)
        return self._take()

    def close(self) -> list[Event]:
        """The last events: what was held back, the cause of a failure, and the rules that a refusal calls for."""
        events = self.stdout(b"\n")
        self._diagnose(self._stderr.feed(b"\n"), last=True)
        self._end_turn()
        signs = self._diagnostics.causes()
        if self._diagnostics.has_waited and self._tools.any_open:
            signs.add(Sign.WAITING)  # Said again, since stdout and stderr may have been read in either order.
        rules = self._tools.wanted_rules(self._denied_actions)
        closing = Diagnosed(self._diagnostics.rest(), tuple(sorted(signs)), rules)
        if closing != Diagnosed():
            self._emit(closing)
        return events + self._take()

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
            self._active = True
            self._tools.cwd = as_text(payload.get("cwd"))
        elif type(step_type := payload.get("step_type")) is str:
            self._read_step(step_type, payload)
        else:
            self._report(Sign.UNPARSED)

    def _identify(self, conversation: str) -> None:
        if conversation:
            self._conversation = conversation
            self._emit(Identified(conversation[:200]))

    def _read_step(self, step_type: str, step: dict[str, Any]) -> None:
        if step_type != self._last_step:
            self._note_change_of_step(step_type)
        is_open = step.get("state") == "ACTIVE"
        if step_type == "agent_response" and not step.get("tool_name"):
            self._active, self._text_is_open = True, is_open
            if type(delta := step.get("text_delta")) is str:
                self._response.deltas.append(delta)
            if not is_open:
                self._response.end_call(whole="usage" in step)
        else:
            self._read_other_step(step_type, step)
        if not is_open and "usage" in step and (usage := as_usage(step["usage"])):
            self._active, self._usage = True, usage + (self._usage or Usage())

    def _note_change_of_step(self, step_type: str) -> None:
        self._last_step = step_type
        self._report(Sign.PROMPT_TAKEN)
        if step_type == "agent_response":
            self._model_was_called = True
            self._tools.note_model_call()
        elif step_type == "user_input":
            self._model_was_called = False

    def _read_other_step(self, step_type: str, step: dict[str, Any]) -> None:
        self._response.note_other_step(is_failure=step_type == "error_message")
        # A question shows only as an `unknown` step. Older builds send one more, before the first model call.
        if step.get("tool_name") == "ask_question" or (step_type == "unknown" and self._model_was_called):
            self._report(Sign.QUESTION)
        is_tool = step_type not in wording.INERT_STEPS or step.get("tool_name")
        if is_tool and (tool := self._tools.read(step)):
            self._emit(Activity(tool=tool))
        else:
            self._active = True

    def _read_result(self, result: dict[str, Any]) -> None:
        self._results += 1
        if self._results > _MOST_RESULTS:
            return
        status = as_text(result.get("status"))[:80]
        error = result.get("error") or ""
        error = as_text(error if type(error) is str else _as_json(error))
        error = without_links(mask(error[: 2 * _LONGEST_ERROR]))[:_LONGEST_ERROR]
        signs = {Sign.FATAL} if error else set()
        if status in wording.STATUSES:
            signs.add(wording.STATUSES[status])
        if reason := result.get("finished_reason"):
            signs.add(wording.FINISHED_REASONS.get(as_text(reason), Sign.UNFINISHED))
        if denied := result.get("denied_actions"):
            signs.add(Sign.DENIED)
            actions = (as_text(as_object(entry).get("action"))[:40] for entry in as_list(denied))
            self._denied_actions.update(action for action in actions if action.isidentifier())
        succeeded = status == "SUCCESS"
        if not succeeded and result.get("response") and (self._text_is_open or self._last_step == "tool"):
            signs.add(Sign.CUT_SHORT)
        signs = self._diagnostics.read_result(succeeded, error, signs)
        self._end_turn()
        response = self._response.final(as_text(result.get("response")), succeeded)
        usage, structured = as_usage(result.get("usage")), _as_json(result.get("structured_output"))
        self._emit(Answered(status, response, error, tuple(sorted(signs)), usage, structured))

    def _end_turn(self) -> None:
        self._active |= self._text_is_open
        self._text_is_open = False
        for step in self._tools.corrections(self._denied_actions):
            self._emit(Activity(tool=step))

    def _diagnose(self, lines: str, last: bool = False) -> None:
        text, signs = self._diagnostics.sift(lines, last)
        if text:
            self._emit(Diagnosed(text, signs))

    def _report(self, sign: Sign) -> None:
        if sign not in self._reported:
            self._reported.add(sign)
            self._emit(Diagnosed(signs=(sign,)))

    def _emit(self, event: Event) -> None:
        self._emit_merged()
        self._events.append(event)

    def _emit_merged(self) -> None:
        if self._active:
            self._events.append(Activity(self._response.take(to_the_end=not self._text_is_open), usage=self._usage))
            self._active, self._usage = False, None

    def _take(self) -> list[Event]:
        if self._stdout.dropped or self._stderr.dropped:
            self._report(Sign.OVERSIZED)
        self._emit_merged()
        events, self._events = self._events, []
        return events


def _decoded(line: str) -> object:
    try:
        return _decode(line.lstrip("\ufeff \t\r"))[0]
    except (ValueError, RecursionError):
        return None


def _as_json(value: object) -> str:
    """Its strings are masked one by one, so that it stays valid JSON."""
    try:
        return "" if value is None else as_text(json.dumps(_masked(value), ensure_ascii=False))
    except RecursionError:
        return ""


def _masked(value: object) -> object:
    if isinstance(value, dict):
        return {mask(key): _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return mask(value) if isinstance(value, str) else value
