"""Telling how a hook or a file of git's settings changed, without quoting it: a remote's address may hold a token."""

import hashlib
import os
import re
from pathlib import Path

from ...text import listed
from ..changes import FileChange, GitChange
from ..git import git, names
from ..versions import Content, Vault, Version, git_mode, read, status_of

KEYS_NAMED = 8
_CONFIGS = ("config", "config.worktree")
_PLAIN_SUBSECTION = r"[\w/-]{0,30}"


def describe_file(kind: str, file: FileChange, vault: Vault) -> GitChange | None:
    """None if it means the same as before. Each side is a short fingerprint."""
    is_config = kind == "config" and Path(file.path).name in _CONFIGS

    def look_at(version: Version | None) -> tuple[str, dict[str, list[str]]]:
        if version and version.lost:
            return f"{version.lost} ({_digest(version.stamp)})", {}
        return _meaning(vault.content(version), is_config)

    (before, old), (after, new) = look_at(file.before), look_at(file.after)
    if before == after and not file.lost:
        return None
    note = _changed_keys(old, new) or file.kind
    return GitChange(kind, f"{kind} {file.path}", before, after, path=file.path, late=file.late, note=note)


def fingerprint_on_disk(kind: str, place: Path) -> str:
    status = status_of(place.parent, place.name)
    return _meaning(status and read(place, status), kind == "config" and place.name in _CONFIGS)[0]


def _meaning(content: Content | None, is_config: bool) -> tuple[str, dict[str, list[str]]]:
    """A fingerprint, and for a config that git can read, its settings."""
    if content is None:
        return "", {}
    if is_config and (settings := _settings(content.data)):
        return _digest(sorted(settings.items())), settings
    return _digest((git_mode(content.mode), content.data)), {}


def _settings(config: bytes) -> dict[str, list[str]]:
    arguments = (f"--git-dir={os.devnull}", "config", "--file", "-", "--no-includes", "--list", "-z")
    done = git(*arguments, cwd=Path(os.path.abspath(os.sep)), stdin=config, accept=range(256))
    settings: dict[str, list[str]] = {}
    for row in [] if done.returncode else names(done.stdout):
        settings.setdefault(row.partition("\n")[0], []).append(row)
    return settings


def _changed_keys(old: dict[str, list[str]], new: dict[str, list[str]]) -> str:
    def verb(key: str) -> str:
        return "set" if key not in old else "unset" if key not in new else "changed"

    keys = [f"{_shown_key(key)} {verb(key)}" for key in sorted(old | new) if old.get(key) != new.get(key)]
    return listed(keys, KEYS_NAMED)


def _shown_key(key: str) -> str:
    """The middle of a key may be an address too."""
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    is_plain = section in ("branch", "remote", "submodule", "filter") and re.fullmatch(_PLAIN_SUBSECTION, subsection)
    return key if is_plain or not subsection else f"{section}.*.{name}"


def _digest(value: object) -> str:
    return "#" + hashlib.sha256(repr(value).encode()).hexdigest()[:8]
