"""Reading agy's tool steps: what each did, and which rule would let a refused one through."""

import json
from typing import Any
from urllib.parse import urlsplit

from ..machine.facts import Phase, ToolStep
from . import wording
from .diagnostics import redact
from .values import as_int, as_object, as_text

_PHASES = {"ACTIVE": Phase.ACTIVE, "ERROR": Phase.FAILED}
_LONGEST_TARGET = 1000


class ToolSteps:
    def __init__(self, original: str = "") -> None:
        """`original` is the workspace that an isolated run must leave alone."""
        self._original = json.dumps(original)[1:-1]
        self._last: ToolStep | None = None
        self._open: dict[int, tuple[str, str]] = {}
        # For each permission, the target of the last step that asked for it; and whether it was refused.
        self._asked: dict[str, str] = {}
        self._refused: dict[str, str] = {}

    def read(self, step: dict[str, Any]) -> ToolStep | None:
        """None if it only repeats the step before."""
        info = as_object(step.get("tool_info"))
        parameters = as_object(info.get("parameters"))
        index = as_int(step.get("step_index"))
        earlier_name, earlier_target = self._open.pop(index, ("", ""))
        name = as_text(step.get("tool_name")) or as_text(info.get("name")) or earlier_name
        name = (name or as_text(step.get("step_type")) or "unknown")[:80]
        target = next(filter(None, (as_text(parameters.get(key)) for key in wording.TARGET_PARAMETERS)), "")
        target = (target or earlier_target)[:_LONGEST_TARGET]

        error = as_text(as_object(info.get("error")).get("message"))
        phase = _PHASES.get(as_text(step.get("state")), Phase.FAILED if error else Phase.DONE)
        phase = next((refusal for refusal, pattern in wording.TOOL_REFUSALS if pattern.search(error)), phase)
        if phase is Phase.ACTIVE and len(self._open) < 1000:
            self._open[index] = name, target
        self._note_permission(name, target, phase, error)

        read_only = name in wording.READ_ONLY_TOOLS
        tool = ToolStep(
            index,
            name,
            phase,
            read_only,
            wrote=target if name in wording.FILE_WRITERS and phase is Phase.DONE else "",
            denied=redact(target) if phase in (Phase.SOFT_DENIED, Phase.VETOED) else "",
            names_original=bool(self._original) and not read_only and self._names_original(parameters),
        )
        repeated, self._last = tool == self._last, tool
        return None if repeated else tool

    def wanted_rules(self, denied_actions: set[str]) -> tuple[str, ...]:
        """A refused step often shows as DONE, so a denied action is traced to the last step that needed it."""
        targets = {action: self._asked.get(action, "") for action in sorted(denied_actions)} | self._refused
        return tuple(_narrow_rule(action, target) for action, target in list(targets.items())[:5])

    def _note_permission(self, name: str, target: str, phase: Phase, error: str) -> None:
        named = wording.REFUSED_ACTION.search(error)
        if action := wording.ACTIONS.get(name) or (named and named[1][:40]):
            self._asked[action] = target
            if phase is Phase.SOFT_DENIED:
                self._refused[action] = target

    def _names_original(self, parameters: dict[str, Any]) -> bool:
        return self._original in json.dumps([value for value in parameters.values() if type(value) is str])


def _narrow_rule(action: str, target: str) -> str:
    """`action(target)`; or the bare action, if the target is unknown, secret, or would match more than itself."""
    if action == "read_url":
        try:
            target = urlsplit(target).hostname or ""
        except ValueError:
            target = ""
    target = target.strip()
    broad = target in ("", "*", "/") or target.startswith("regex:")
    if broad or len(target) > 300 or not target.isprintable() or redact(target) != target:
        return action
    return f"{action}({target})"
