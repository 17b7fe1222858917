"""The user's saved settings for agy, which we read and never write; and the settings of one run."""

import json
import os
from collections.abc import Sequence
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from ..frozen import Frozen
from ..machine.terms import Posture
from .host import state_folder
from .permissions import READ_ONLY_DENIALS, READ_ONLY_WORD, Commands, expanded, in_every_form
from .rule_mistakes import mistake_in
from .values import as_list, as_object, as_text

RULE_LISTS = ("allow", "ask", "deny")


class Saved(Frozen):
    permissions: dict[str, Any] = field(default_factory=dict)
    tool_permission: str = ""
    trusted: tuple[str, ...] = ()
    unreadable: str = ""  # why
    model_provider: str = ""
    shared: dict[str, Any] = field(default_factory=dict)  # the rules of `shared_file`, which agy adds by itself

    @property
    def always_proceeds(self) -> bool:
        return self.tool_permission == "always-proceed"

    def rules(self, name: str) -> list[Any]:
        """One of the `RULE_LISTS`, from both files."""
        return [*as_list(self.permissions.get(name)), *as_list(self.shared.get(name))]

    def commands(self, posture: Posture) -> Commands:
        """The shell commands that a run may use, by its own rules and the saved ones."""
        if posture.skip_permissions or self.always_proceeds:
            return Commands.of(["command(*)"], [], self.rules("deny"))
        if posture.sandbox and self.tool_permission == "proceed-in-sandbox":
            return Commands.of(["command(*)"], self.rules("ask"), self.rules("deny"))
        working = (rule for rule in self.rules("allow") if not mistake_in(rule))
        allow = [] if self.tool_permission == "strict" else [*expanded(posture.allow), *working]
        return Commands.of(allow, self.rules("ask"), self.rules("deny"))

    def trusts(self, directory: Path) -> bool:
        return any(Path(os.path.realpath(entry)) == directory for entry in self.trusted)

    def go_with(self, posture: Posture) -> bool:
        """Whether a run adds rules of its own, and the saved ones can be sent along."""
        return bool(posture.allow or posture.read_only or posture.hide) and not self.unreadable

    def with_rules(self, allow: Sequence[str], deny: Sequence[str]) -> str:
        """A value for `--settings`. It carries the saved rules too, since it may replace them."""
        permissions = dict(self.permissions)
        denials = READ_ONLY_DENIALS if READ_ONLY_WORD in allow else ()
        for name, rules in (("allow", in_every_form(expanded(allow))), ("deny", (*deny, *denials))):
            if rules:
                saved = self.permissions.get(name) or []
                permissions[name] = [*saved, *(rule for rule in rules if rule not in saved)]
        return json.dumps({"permissions": permissions}, separators=(",", ":"))


def settings_file() -> Path:
    return state_folder() / "settings.json"


def shared_file() -> Path:
    """The settings that agy shares with Antigravity's desktop app."""
    return state_folder().parent / "config" / "config.json"


def load() -> Saved:
    return replace(_own_settings(), shared=_shared_rules())


def _shared_rules() -> dict[str, Any]:
    """Their shape is not documented. Nothing that we send replaces them, so a file that cannot be read is skipped."""
    try:
        settings = as_object(json.loads(shared_file().read_bytes()))
    except (OSError, ValueError, RecursionError):
        return {}
    grants = as_object(settings.get("userSettings")).get("globalPermissionGrants")
    return as_object(grants) or {"allow": grants}


def _own_settings() -> Saved:
    try:
        settings = json.loads(settings_file().read_bytes().strip() or b"{}")
        permissions = settings.get("permissions") or {}
        if not all(isinstance(permissions.get(name) or [], list) for name in RULE_LISTS):
            raise ValueError("its permission rules are not lists")
    except FileNotFoundError:
        return Saved()
    except AttributeError:
        return Saved(unreadable=f"{settings_file()} does not have the shape of agy's settings")
    except (OSError, ValueError, RecursionError) as error:
        return Saved(unreadable=f"{settings_file()} cannot be read: {error}")
    entries = (entry for entry in as_list(settings.get("trustedWorkspaces")) if isinstance(entry, str))
    trusted = tuple(filter(os.path.isabs, map(os.path.expanduser, entries)))
    provider = as_text(settings.get("modelProvider"))
    return Saved(permissions, as_text(settings.get("toolPermission")), trusted, model_provider=provider)
