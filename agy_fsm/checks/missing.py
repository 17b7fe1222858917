"""Reading a check's complaint for something that the workspace has, and that its copy lacks."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .steps import Invocation

_ABSENT = r"not found|No such file|[cC]an(not|'t) (open|cd|find)|is not recognized"
_NAMED = re.compile(
    r"(?m)([\w.-]+): (?:command )?not found|'([\w.-]+)' is not recognized|No module named '?(\w+)"
    r"|Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)"
)
_INSTALLED_AT = (
    *("node_modules/.bin/{}", "node_modules/{}", "*/bin/{}", "*/Scripts/{}.exe"),
    *(f"*/{lib}/site-packages/{{}}{ending}" for lib in ("lib/*", "Lib") for ending in ("", ".py")),
)


def left_behind(output: str, steps: Sequence[Invocation], original: Path, copy: Path) -> tuple[str, str] | None:
    """What the check missed, and the outermost path from the root that it lacks for that."""
    for name, path in _candidates(output, [step for step in steps if step.folder.is_relative_to(copy)], original, copy):
        if os.path.exists(original / path) and not os.path.lexists(copy / path):
            lacking = next(part for part in (*reversed(path.parents), path) if not os.path.lexists(copy / part))
            return name, lacking.as_posix()
    return None


def _candidates(output: str, steps: Sequence[Invocation], original: Path, copy: Path) -> Iterator[tuple[str, Path]]:
    complaints = "\n".join(line for line in output.splitlines() if re.search(_ABSENT, line))
    for step in steps:
        for word in step.words[:2]:
            if word and word in complaints and step.place(word).is_relative_to(copy):
                yield word, step.place(word).relative_to(copy)
    folders = {step.folder.relative_to(copy) for step in steps}
    folders |= {parent for folder in folders for parent in folder.parents}
    for name in dict.fromkeys(map("".join, _NAMED.findall(output))):
        for folder in sorted(folders):
            places = (
                place for each in _INSTALLED_AT for place in (original / folder).glob(each.format(glob.escape(name)))
            )
            yield from ((name, place.relative_to(original)) for place in places if name.strip("."))
