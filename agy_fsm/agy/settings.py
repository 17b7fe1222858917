"""The user's saved settings for agy, which we read and never write; and the settings of one run."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..machine.terms import Posture
from .host import state_folder
from .values import as_list, as_text

STARTUP_FILES = (".agents/hooks.json", ".agents/mcp_config.json")
RULE_LISTS = ("allow", "ask", "deny")


@dataclass(frozen=True)
class Saved:
    permissions: dict[str, Any] = field(default_factory=dict)
    always_proceeds: bool = False
    trusted: tuple[str, ...] = ()
    unreadable: str = ""  # why
    model_provider: str = ""

    def trusts(self, directory: Path) -> bool:
        return any(Path(os.path.realpath(entry)) == directory for entry in self.trusted)

    def go_with(self, posture: Posture) -> bool:
        """Whether a run adds rules of its own, and the saved ones can be sent along."""
        return bool(posture.allow or posture.read_only) and not self.unreadable

    def with_rules(self, allow: Sequence[str], deny: Sequence[str]) -> str:
        """A value for `--settings`. It carries the saved rules too, since it may replace them."""
        permissions = dict(self.permissions)
        for name, rules in (("allow", allow), ("deny", deny)):
            if rules:
                saved = permissions.get(name) or []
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
    return Saved(
        permissions,
        settings.get("toolPermission") == "always-proceed",
        trusted,
        "",
        as_text(settings.get("modelProvider")),
    )


def startup_files(directory: Path) -> list[Path]:
    """What agy would execute, unasked, if it were given this directory."""
    return [directory / name for name in STARTUP_FILES if os.path.lexists(directory / name)]
