"""Pointing at the copy what names the original: a task, a shell command, or the environment."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from ...frozen import Frozen
from ...paths import mentions

# agy finds its sign-in, its state and its scratch space by these, even when they lie in the workspace.
_KEPT_VARIABLES = re.compile(r"HOME|USERPROFILE|(LOCAL)?APPDATA|TMPDIR|TEMP|TMP|(XDG|AGY|CALL_AGY)_.*")


class Redirection(Frozen):
    places: Mapping[str, Path]  # for each spelling of a folder of the original, its place in the copy

    def text(self, text: str) -> str:
        """Rewrites each spelling, but not a longer name that starts or ends with it."""
        places = self._spellings(text)
        return _pattern(places).sub(lambda match: places[match[0]], text)

    def command(self, command: str) -> str:
        """Quotes the copy's path as the shell needs it at each place, since it may hold what the original's did not."""
        places = self._spellings(command if os.name == "nt" else re.sub(r"\\(.)", r"\1", command))
        places |= {re.sub(r"([^\w/.,:@%+=-])", r"\\\1", spelling): place for spelling, place in places.items()}
        return _pattern(places).sub(lambda match: _quoted(places[match[0]], command[: match.start()]), command)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return {name: value if _KEPT_VARIABLES.fullmatch(name) else self._value(value) for name, value in env.items()}

    def _value(self, value: str) -> str:
        moved = self.text(value)
        # A key or a certificate that the copy lacks is no code under test, and agy may need it to sign in.
        left_behind = moved != value and os.path.isfile(value) and not os.path.exists(moved)
        return value if left_behind and not _is_program(value) else moved

    def _spellings(self, text: str) -> dict[str, str]:
        """The copy's own path is among them, so that it stays whole when our store lies inside the original."""
        places = {spelling: str(place) for spelling, place in self.places.items()}
        for folder, place in self.places.items():
            # Forward slashes stay so, since a backslash may mean something else where they were used.
            places |= {other: str(place) if "\\" in other else place.as_posix() for other in mentions(folder, text)}
        return places | {own: own for place in self.places.values() for own in (str(place), place.as_posix())}


def _is_program(file: str) -> bool:
    return file.lower().endswith(".exe") if os.name == "nt" else os.access(file, os.X_OK)


def _pattern(places: Mapping[str, str]) -> re.Pattern[str]:
    spellings = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    return re.compile(rf"(?a)(?<![\w.-])(?:{spellings})(?![\w-]|\.\w)")


def _quoted(path: str, before: str) -> str:
    if os.name == "nt":
        return f'"{path}"' if before.count('"') % 2 == 0 and re.search(r"[ &()^]", path) else path
    open_quote = re.sub(r"""(?s)\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"]).*|.""", lambda match: match[1] or "", before)
    if open_quote == '"':
        return re.sub(r'([$`"\\])', r"\\\1", path)
    return path.replace("'", r"'\''") if open_quote else shlex.quote(path)
