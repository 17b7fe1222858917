"""The settings of a copied repository: the original's, less its credentials and what would act outside the copy."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ...files import write_private
from ...workspace.git import Uncomparable, ask_users_git, names

# Includes are written out in place. A monitor of files would watch the original, and a hook may deploy or publish.
_LEFT_OUT = ("include.*", "includeif.*", "core.fsmonitor", "core.hookspath", "hook.*", "core.splitindex")
# Over HTTP the user's name may itself be the token. Elsewhere, as for ssh, it is needed, and only a password goes.
_SIGN_IN = re.compile(r"(?i)(https?://)[^/\s]*@|(://[^/\s:@]*):[^/\s]*(?=@)")


class Setting(NamedTuple):
    key: str
    value: str | None  # None for a bare key, which means true


# Only `git push` and `git send-pack` read these, and they stop at such a value, whatever their destination and options.
# The remotes can therefore stay as they are.
NO_PUSH = [Setting(f"push.{name}", "an isolated copy cannot push") for name in ("recursesubmodules", "gpgsign")]
NO_UPLOAD = Setting("lfs.pushurl", "file:///an-isolated-copy-cannot-push")


class Settings:
    """All that git reads for one git directory, with its includes resolved."""

    def __init__(self, git_dir: Path) -> None:
        # A submodule that is not checked out names a working tree that may be missing.
        places = (f"--git-dir={git_dir}", f"--work-tree={git_dir}")
        done = ask_users_git(git_dir, *places, "config", "--list", "--show-scope", "-z")
        if done.returncode:
            raise Uncomparable(f"git cannot read the settings of {git_dir}")
        words = names(done.stdout)
        rows = ((scope, *row.partition("\n")) for scope, row in zip(words[::2], words[1::2], strict=True))
        self._rows = [(scope, Setting(key, value if newline else None)) for scope, key, newline, value in rows]

    def of(self, *scopes: str) -> list[Setting]:
        return [setting for scope, setting in self._rows if scope in scopes]

    def lost_at(self, git_dir: Path) -> list[Setting]:
        """The user's own settings that do not hold for a git directory there, as with `includeIf "gitdir:~/work/"`."""
        here = self.of("system", "global")
        if not any(setting.key.startswith("includeif.") for setting in here):
            return []
        there = Settings(git_dir).of("system", "global")
        differing = {setting.key for setting in set(here) ^ set(there)}
        return [setting for setting in here if setting.key in differing]


def portable(settings: list[Setting], top: Path) -> Iterator[Setting]:
    """The settings of the working tree `top`, as its copy may have them.

    A partial clone keeps the credentials without which it could not fetch the history that it lacks.
    """
    promisors = [key.removesuffix(".promisor") for key, _ in settings if fnmatchcase(key, "remote.*.promisor")]
    promisors += [f"remote.{value}" for key, value in settings if key == "extensions.partialclone"]
    for key, value in settings:
        if any(fnmatchcase(key, pattern) for pattern in _LEFT_OUT):
            continue
        if value and any(key == f"{remote}.url" for remote in promisors):
            yield Setting(key, os.path.normpath(top / value) if value.startswith(".") else value)
        elif promisors and (key.startswith(("http.", "credential.")) or key.endswith(".insteadof")):
            yield Setting(key, value)
        elif not (key.endswith(".extraheader") or (key.startswith("credential.") and "password=" in (value or ""))):
            yield Setting(without_credentials(key), value and without_credentials(value))


def without_credentials(text: str) -> str:
    return _SIGN_IN.sub(r"\1\2", text)


def write_config(file: Path, settings: Iterable[Setting]) -> None:
    lines, last = [], ""
    for key, value in settings:
        place, _, name = key.rpartition(".")
        if place != last:
            section, dot, subsection = place.partition(".")
            lines.append(f"[{section} {_quoted(subsection)}]" if dot else f"[{section}]")
        lines.append(f"\t{name}" if value is None else f"\t{name} = {_quoted(value)}")
        last = place
    write_private(file, os.fsencode("".join(f"{line}\n" for line in lines)))


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
