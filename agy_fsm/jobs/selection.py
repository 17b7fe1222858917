"""The paths after RUN: which of a job's files the user means."""

import codecs
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ..machine.status import Status
from ..paths import folded, ignores_case, is_within, real, real_entry, typed
from ..problem import Problem, call_on, invalid
from ..text import sample
from ..workspace.versions import lies_in
from .stored import StoredChanges

_RENAME = re.compile(rb"^rename from (.*)\nrename to (.*)$", re.MULTILINE)


def selected(
    given: Sequence[str], known: Collection[str], stored: StoredChanges, workspace: Path, cwd: Path | None, run_id: str
) -> set[str]:
    """Those of the `known` paths that are given, or lie in a folder that is. A rename is taken with both its names.

    A path starts at the workspace or at `cwd`; or failing those at the root, as in the patch.
    """
    root, found, strangers = stored.changes.root(workspace), set[str](), []
    for name in given:
        if not name.strip() or "\0" in name:
            raise invalid("A path is empty, or has a NUL character.")
        starts = [workspace, *([cwd] if cwd and is_within(cwd, root) else [])]
        readings = {frozenset(_matching(start / typed(name), root, known)) for start in starts} - {frozenset[str]()}
        if len(readings) > 1:
            places = " or ".join(os.path.normpath(start / name) for start in starts)
            raise invalid(f"{name} may mean {places}, so nothing was changed.", "Give the whole path.")
        if paths := readings.pop() if readings else _matching(root / typed(name), root, known):
            found |= paths
        else:
            strangers.append(name)
    if strangers:
        reason = (
            f"Not among the files that this command can take from the job: {sample(strangers)}. Nothing was changed."
        )
        raise Problem(Status.INVALID_REQUEST, reason, "To list them:", call_on("diff", run_id, ("stat", "")))
    twins = (pair for pair in _renames_in(stored.patch) if found.intersection(pair))
    return found | {path for pair in twins for path in pair if path in known}


def _renames_in(patch: bytes) -> list[list[str]]:
    def plain(name: bytes) -> str:  # Git quotes an unusual name as C would.
        return os.fsdecode(codecs.escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)

    return [[*map(plain, names)] for names in _RENAME.findall(patch)]


def _matching(place: Path, root: Path, known: Collection[str]) -> set[str]:
    """The last name may be that of a link that the job changed, so only the links above it are followed."""
    plain = Path(os.path.normpath(place))
    # The job's files may not be on the disk, which then cannot be asked for their names.
    alike = folded if ignores_case(root) else str
    for spelling in (plain, real_entry(plain), real(plain)):
        name = alike((spelling.relative_to(root) if spelling.is_relative_to(root) else spelling).as_posix())
        if matches := {path for path in known if name == "." or lies_in(alike(path), {name})}:
            return matches
    return set()
