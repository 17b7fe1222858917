"""Which paths a tool step's own words reach: the files that it redirects into, and the hidden paths that it names."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path, PurePath
from typing import Any

from ..machine.facts import ToolStep
from ..masking import mask
from ..paths import real
from .command_lines import redirect_targets
from .shells import POWERSHELL, SHELL
from .targets import LONGEST_PATH, target_of
from .values import as_text

MOST_NAMED = 40
_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|[^\s'";|&<>()=`])+""")


class Reach:
    def __init__(self, exposed: Sequence[str], hidden: Sequence[Path]) -> None:
        """`exposed` is what agy was given, with the workspace first."""
        self._exposed, self._hidden = exposed or [""], hidden

    def noted_in(self, tool: ToolStep, parameters: dict[str, Any]) -> ToolStep:
        line = as_text(parameters.get("CommandLine"))
        if not self._hidden and ">" not in line:
            return tool
        # agy starts a command in the folder that sorts first, unless the step names one.
        start = os.path.join(self._exposed[0], as_text(parameters.get("Cwd")) or (min(self._exposed) if line else ""))
        words = [re.sub("['\"]", "", word) for word in _WORD.findall(line)] if line else [target_of({}, parameters)]
        places = [PurePath(_place(word, start)) for word in dict.fromkeys(words) if word and self._hidden]
        named = (str(path) for path in self._hidden if any(_lies_in(place, path) for place in places))
        written = (_place(target, start) for target in redirect_targets(line))
        return replace(tool, redirects=_for_the_record([*written]), hidden=_for_the_record([*named]))


def _place(word: str, start: str) -> str:
    """agy has our environment, so its shell expands a word as we do."""
    word = word.replace("\0", "")[:LONGEST_PATH]
    if SHELL is POWERSHELL:
        word = re.sub(r"(?i)\$env:(\w+)", r"${\1}", re.sub(r"(?i)^\$HOME\b", "~", word))
    expanded = os.path.expanduser(os.path.expandvars(re.sub(r"\$PWD\b|\$\{PWD\}", ".", word)))
    return str(real(os.path.join(start.replace("\0", ""), expanded)))


def _lies_in(place: PurePath, hidden: Path) -> bool:
    """As a shell would see it: a pattern matches within one name, and a leading dot only if it has one."""
    pairs = zip(reversed(hidden.parts), reversed(place.parts[: len(hidden.parts)]), strict=False)
    matches = (name == part or (fnmatch(name, part) and (name[0] != "." or part[0] == ".")) for name, part in pairs)
    return len(place.parts) >= len(hidden.parts) and all(matches)


def _for_the_record(paths: list[str]) -> tuple[str, ...]:
    return tuple(mask(path)[:LONGEST_PATH] for path in paths[:MOST_NAMED])
