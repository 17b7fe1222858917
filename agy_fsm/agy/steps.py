"""Reading agy's tool steps: what each did, and which rule would let a refused one through."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..machine.facts import Phase, ToolStep
from ..masking import learn_from_command, mask
from ..masking.known import known
from ..paths import mentions
from . import wording
from .command_lines import only_reads
from .reach import Reach
from .rule_mistakes import mistake_in
from .shells import as_pattern
from .targets import LONGEST_PATH, folders_of, for_the_record, target_of
from .values import as_int, as_object, as_text

_PHASES = {"ACTIVE": Phase.ACTIVE, "ERROR": Phase.FAILED}
_MOST_OPEN = 1000
_MOST_RULES = 5
_LONGEST_RULE = 1000


class _Asked(NamedTuple):
    step: ToolStep
    target: str  # as agy gave it


_NO_STEP = _Asked(ToolStep(0, "", Phase.DONE), "")


class ToolSteps:
    def __init__(self, original: str = "", exposed: Sequence[str] = (), hidden: Sequence[Path] = ()) -> None:
        """`original` is the workspace that an isolated run must leave alone; `exposed` is what agy was given."""
        self.cwd = ""  # as agy reports it
        self.knows_the_secrets = False  # of all that agy has said so far; one look serves the steps that came together
        self._exposed, self._reach = exposed, Reach(exposed, hidden)
        self._original = original
        self._last: ToolStep | None = None
        self._open: dict[int, _Asked] = {}
        # For each permission: the last step that needed it; and the last since the model spoke that showed no output.
        self._asked: dict[str, _Asked] = {}
        self._silent: dict[str, _Asked] = {}
        self._refused: dict[tuple[str, str], None] = {}  # each action and target, in order

    def read(self, step: dict[str, Any]) -> ToolStep | None:
        """None if it only repeats the step before."""
        info = as_object(step.get("tool_info"))
        parameters = as_object(info.get("parameters"))
        index = as_int(step.get("step_index"))
        earlier = self._open.pop(index, _NO_STEP)
        name = as_text(step.get("tool_name")) or as_text(info.get("name")) or earlier.step.name
        name = (name or as_text(step.get("step_type")) or "unknown")[:80]
        target = target_of(step, parameters) or earlier.target

        error = as_text(as_object(info.get("error")).get("message"))
        phase = _PHASES.get(as_text(step.get("state")), Phase.FAILED if error else Phase.DONE)
        if error:
            phase = next((refusal for refusal, pattern in wording.TOOL_REFUSALS if pattern.search(error)), phase)
        if phase is Phase.SOFT_DENIED:
            target = self._note_refusal(name, target, error)

        is_new_command = name == "run_command" and target != earlier.target
        if is_new_command:
            learn_from_command(target)
        if (is_new_command or phase is not Phase.ACTIVE) and not self.knows_the_secrets:
            self.knows_the_secrets = True
            known().look_again()  # agy or the user may have written an env file, which agy goes on to quote.
        read_only, output = self._only_reads(name, target, earlier), info.get("output")
        shown = earlier.step.target if target == earlier.target else for_the_record(target)
        code = wording.EXIT_CODE.match(output) if name == "run_command" and type(output) is str else None
        tool = ToolStep(
            index,
            name,
            phase,
            read_only,
            target=shown,
            exit_code=int(code[1]) if code else None,
            wrote=mask(target)[:LONGEST_PATH] if name in wording.FILE_WRITERS and phase is Phase.DONE else "",
            denied=shown if phase in (Phase.SOFT_DENIED, Phase.VETOED) else "",
            folder=folders_of(step, (self.cwd, *self._exposed)) if "subagent_info" in step else "",
            names_original=bool(self._original) and not read_only and self._names_original(parameters),
        )
        tool = self._reach.noted_in(tool, parameters)
        asked = _Asked(tool, target)
        if phase is Phase.ACTIVE and len(self._open) < _MOST_OPEN:
            self._open[index] = asked
        self._note_need(asked, silent=not output and not error)
        repeated, self._last = tool == self._last, tool
        return None if repeated else tool

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def note_model_call(self) -> None:
        """A soft denial ends the turn, so no step before a model call was refused."""
        self._silent.clear()

    def corrections(self, denied_actions: set[str]) -> list[ToolStep]:
        """The steps that agy refused without saying so. Such a step ends as DONE with no output, or stays open."""
        found = []
        for action in sorted(denied_actions):
            need = _need_behind(action)
            explained = any(_need_behind(refused) == need for refused, _ in self._refused)
            last = self._asked.get(need)
            still_open = last if last and last.step.phase is Phase.ACTIVE else None
            if not explained and (asked := still_open or self._silent.get(need)):
                self._refused[action, asked.target] = None
                step, shown_done = asked.step, asked.step.phase is Phase.DONE
                found.append(replace(step, phase=Phase.SOFT_DENIED, wrote="", denied=step.target, corrects=shown_done))
        return found

    def wanted_rules(self, denied_actions: set[str]) -> tuple[str, ...]:
        """The narrowest rule for each refusal. A step's error and the result may name different actions for one."""
        wanted = dict(self._refused)
        for action in sorted(denied_actions - {refused for refused, _ in self._refused}):
            need = _need_behind(action)
            targets = [target for refused, target in self._refused if _need_behind(refused) == need]
            last = self._asked[need].target if need in self._asked else ""
            wanted |= dict.fromkeys((action, target) for target in targets or [last])
        return tuple(dict.fromkeys(_narrow_rule(action, target) for action, target in wanted))[:_MOST_RULES]

    @staticmethod
    def _only_reads(name: str, target: str, earlier: _Asked) -> bool:
        if name != "run_command":
            return name in wording.READ_ONLY_TOOLS
        if target == earlier.target:
            return earlier.step.read_only
        return len(target) < LONGEST_PATH and only_reads(target)  # A longer line may have been cut.

    def _note_need(self, asked: _Asked, silent: bool) -> None:
        need = wording.ACTIONS.get(asked.step.name, "")
        if asked.step.phase is Phase.VETOED:  # agy carried on after it, and no allow rule would lift it.
            self._asked.pop(need, None)
        elif need:
            self._asked[need] = asked
            if silent and asked.step.phase is Phase.DONE:
                self._silent[need] = asked

    def _note_refusal(self, name: str, target: str, error: str) -> str:
        """The error's own action and target outrank what the tool's name suggests. Returns the step's target."""
        action, refused = wording.ACTIONS.get(name, ""), target
        if named := wording.REFUSED_ACTION.search(error):
            is_own_need = _need_behind(named[1]) == action and action != "mcp"
            action, refused = named[1], target if target and is_own_need else _unquoted(named[2]) or target
        if action and len(self._refused) < _MOST_OPEN:
            self._refused[action, refused] = None
        return target or refused

    def _names_original(self, parameters: dict[str, Any]) -> bool:
        text = "\n".join(as_text(value) for value in parameters.values())
        return self._original in text or bool(mentions(self._original, text.replace("\0", "")))


def _need_behind(action: str) -> str:
    return "command" if action in wording.COMMAND_ACTIONS else action


def _unquoted(quoted: str) -> str:
    try:
        return as_text(json.loads(quoted, strict=False))[:LONGEST_PATH]
    except ValueError:
        return ""


def _narrow_rule(action: str, target: str) -> str:
    """`action(target)`; or the bare action, if the target is unknown, secret, or would match more than itself."""
    if action in ("read_url", "execute_url") and "/" in target:
        try:
            target = urlsplit(target).hostname or ""
        except ValueError:
            target = ""
    target = target.strip()
    broad = target in ("", "*", "/") or target.startswith("regex:") or (action == "mcp" and target.endswith(("/", "*")))
    if broad or len(target) > _LONGEST_RULE or not target.isprintable() or mask(target) != target:
        return action
    if mistake_in(rule := f"{action}({target})"):  # It has a star, which `--allow` would take for a wildcard.
        return f"{action}({as_pattern(target)})" if _need_behind(action) == "command" else action
    return rule
