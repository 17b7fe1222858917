"""The grants that a user has had remembered, for each workspace, in a file of their own.

{"/home/me/project": {"verify": ["make test"], "allow": ["command(make test)"], "trust_workspace": true}}
"""

import json
import os
import stat
import sys
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from .. import files
from ..machine.status import Status
from ..paths import is_same, is_within, typed
from ..problem import Problem

_saving = threading.Lock()


class Permit(NamedTuple):
    """One piece of authority: an option, and one of its values. A switch has no value."""

    option: str
    value: str = ""


def file() -> Path:
    return (platformdirs.user_config_path("agy-fsm", appauthor=False) / "grants.json").resolve()


def remembered(workspace: Path) -> set[Permit]:
    """The grants for exactly this workspace. There are none if the file is in it, where agy may have written it."""
    if is_within(file(), workspace):
        return set()
    return {
        grant
        for folder, options in _read().items()
        if is_same(typed(folder), workspace)
        for grant in _grants_in(options)
    }


def remember(workspace: Path, grants: Iterable[Permit]) -> None:
    with _saving:
        saved = _read()
        saved[str(workspace)] = as_json([*_grants_in(saved.get(str(workspace), {})), *grants])
        files.make_folder(file().parent)
        files.write_private(file(), json.dumps(saved, indent=2) + "\n")


def as_json(grants: Iterable[Permit]) -> dict[str, Any]:
    """A workspace's entry in the file."""
    entry: dict[str, Any] = {}
    for option, value in dict.fromkeys(grants):
        entry[option] = [*entry.get(option, ()), value] if value else True
    return entry


def _grants_in(entry: dict[str, Any]) -> list[Permit]:
    grants = []
    for option, values in entry.items():
        if values is True:
            grants.append(Permit(option))
        elif values:
            grants += [Permit(option, value) for value in ([values] if isinstance(values, str) else values)]
    return grants


def _read() -> dict[str, dict[str, Any]]:
    try:
        if _others_can_write(file().stat()):
            raise ValueError("someone else can write it")
        saved = json.loads(file().read_text("utf-8-sig"))
        _check(saved)
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        reason = f"The remembered grants in {file()} cannot be used: {error}."
        raise Problem(Status.INVALID_REQUEST, reason, "Ask the user to correct or remove that file.") from error
    return dict(saved)


def _others_can_write(status: os.stat_result) -> bool:
    if sys.platform == "win32":
        return False
    return status.st_uid not in (0, os.getuid()) or bool(status.st_mode & stat.S_IWOTH)


def _check(saved: object) -> None:
    if not isinstance(saved, dict) or not all(isinstance(entry, dict) for entry in saved.values()):
        raise ValueError("it must hold one object for each workspace")
    for folder, entry in saved.items():
        if not os.path.isabs(os.path.expanduser(folder)):
            raise ValueError(f"the workspace {folder!r} is not an absolute path")
        for option, values in entry.items():
            is_texts = isinstance(values, list) and all(isinstance(value, str) and value for value in values)
            if not is_texts and not isinstance(values, bool | str):
                raise ValueError(f"{option} must be true, or a list of strings")
