"""The user's saved settings for agy, which we read and never write; and the settings of one run."""

import json
import os
from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from ..frozen import Frozen
from ..machine.terms import Posture
from .host import state_folder
from .permissions import READ_ONLY_DENIALS, READ_ONLY_WORD, Commands, expanded
from .values import as_list, as_text

RULE_LISTS = ("allow", "ask", "deny")


class Saved(Frozen):
    permissions: dict[str, Any] = field(default_factory=dict)
    tool_permission: str = ""
    trusted: tuple[str, ...] = ()
    unreadable: str = ""  # why
    model_provider: str = ""

    @property
    def always_proceeds(self) -> bool:
        return self.tool_permission == "always-proceed"

    def rules(self, name: str) -> list[Any]:
        """One of the `RULE_LISTS`."""
        return self.permissions.get(name) or []

    def commands(self, posture: Posture) -> Commands:
        """The shell commands that a run may use, by its own rules and the saved ones."""
        if posture.skip_permissions or self.always_proceeds:
            return Commands.of(["command(*)"], [], self.rules("deny"))
        if posture.sandbox and self.tool_permission == "proceed-in-sandbox":
            return Commands.of(["command(*)"], self.rules("ask"), self.rules("deny"))
        allow = [] if self.tool_permission == "strict" else [*expanded(posture.allow), *self.rules("allow")]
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
        for name, rules in (("allow", expanded(allow)), ("deny", (*deny, *denials))):
            if rules:
                saved = self.rules(name)
                permissions[name] = [*saved, *(rule for rule in rules if rule not in saved)]
        return json.dumps({"permissions": permissions}, separators=(",", ":"))


def settings_file() -> Path:
    return state_folder() / "settings.json"


def load() -> Saved:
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
