"""A turn that ended on a permission: which rule it lacked, or why a rule that it had did not help."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..agy import permissions, settings
from ..agy.permissions import Permission
from ..text import Next, sample
from .recovery import resume_call

if TYPE_CHECKING:
    from ..receipt.history import History

_POLICY = "a project's or an organisation's policy may outrank it (`agy -p /permissions` shows what is loaded)"


class Denial:
    """The rules that the turn's refusals call for, beside those that the run had."""

    def __init__(self, history: History) -> None:
        self._history, self._posture, self._saved = history, history.run.terms.posture, settings.load()
        allow = permissions.with_check(self._posture.allow, self._posture.verify)
        self._granted = permissions.parsed([*permissions.expanded(allow), *self._saved.rules("allow")])
        self._wanted = self._one_for_each_step(list(map(Permission.of, history.wanted_rules)))

    def reason(self) -> str:
        named = _listed(self._wanted) or "a tool"
        if self._approves_all:
            return f"agy stopped at a permission for {named}, although every tool call was to be approved."
        if self._wanted and not self._missing:
            return f"agy stopped at a permission for {named}, although that rule was granted."
        if wider := [held for held in self._granted if any(map(held.covers, self._wanted))]:
            return f"agy stopped because it needs permission for {named}, which {_listed(wider)} did not give it."
        return f"agy stopped because it needs permission for {named}, and cannot ask when headless{self._hint()}."

    def next_step(self) -> Next:
        run, missing = self._history.run, self._missing
        if self._posture.read_only and any(rule.action == "write_file" for rule in self._wanted):
            as_editor = resume_call(self._history, ("mode", "accept-edits"))
            return Next("Ask the user whether agy may edit files; if so:", as_editor)
        if obstacle := self._obstacle():
            return Next(obstacle)
        if not missing or not all(rule.target for rule in missing):
            shapes = (
                str(Permission(rule.action, rule.target or "<target>")) for rule in missing or [Permission("<action>")]
            )
            return Next(f"Ask the user whether to grant a narrow rule with --allow: {', '.join(shapes)}.")
        if run.retried or not run.conversation:
            return Next(f"Ask the user whether to run the task anew with --allow: {', '.join(map(str, missing))}.")
        return Next(call=resume_call(self._history, *(("allow", str(rule)) for rule in missing)))

    @property
    def _approves_all(self) -> bool:
        return self._posture.skip_permissions or self._saved.always_proceeds

    @property
    def _missing(self) -> list[Permission]:
        """Only the very rule counts as held. A wider one has been seen to miss, where the exact one worked."""
        return [rule for rule in self._wanted if rule not in self._granted]

    def _one_for_each_step(self, rules: list[Permission]) -> list[Permission]:
        """Where agy named both `command` and `unsandboxed` for one step, the first is tried before the second."""
        for rule in tuple(rules):
            plain = Permission("command", rule.target)
            if rule.action == "unsandboxed" and plain in rules:
                rules.remove(plain if plain in self._granted else rule)
        return rules

    def _hint(self) -> str:
        """The grant that would spare a run for each further step of the same kind."""
        if not self._wanted:
            return ""
        only_reads = all(map(permissions.is_in_read_only_set, self._wanted))
        if only_reads and permissions.READ_ONLY_WORD not in self._posture.allow:
            return "; --allow read-only grants that and the other commands that only read"
        if not self._posture.mode and all(map(self._edits_the_workspace, self._wanted)):
            return "; --mode accept-edits grants every edit in the workspace"
        return ""

    def _edits_the_workspace(self, rule: Permission) -> bool:
        return rule.action == "write_file" and Path(rule.target).is_relative_to(self._history.seen_at)

    def _obstacle(self) -> str:
        """What to do if no further --allow can help."""
        if self._approves_all:
            return f"Tell the user that no --allow will help: {_POLICY}."
        if self._saved.tool_permission == "strict":
            return "Ask the user about agy's saved toolPermission, `strict`, which asks whatever the rules allow."
        if asks := [ask for ask in permissions.parsed(self._saved.rules("ask")) if any(map(ask.meets, self._wanted))]:
            return f"Ask the user about agy's saved ask rule {_listed(asks)}, which outranks any --allow."
        if beyond := [rule for rule in self._wanted if rule.action not in permissions.ACTIONS]:
            return f"Tell the user that no known rule grants {_listed(beyond)}; they could take that step themselves."
        if self._wanted and not self._missing:
            return f"Tell the user that granting it again will not help: {'; or '.join(self._causes())}."
        return ""

    def _causes(self) -> list[str]:
        """Why a rule that was granted may still not hold."""
        causes = []
        if any(rule.is_compound for rule in self._wanted):
            causes.append("agy checks each part of a chain or a redirection by itself")
        if any(rule.action == "unsandboxed" for rule in self._wanted):
            causes.append("only a business account may grant `unsandboxed`")
        return [*causes, _POLICY]


def _listed(rules: list[Permission]) -> str:
    return sample(list(map(str, rules)))
