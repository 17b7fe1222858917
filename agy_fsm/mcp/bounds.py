"""Where a tool call may reach. The server runs outside the host's sandbox, so it keeps to the client's folders."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..frozen import Frozen
from ..machine.terms import Posture
from ..paths import is_within, real, typed
from ..problem import invalid
from ..receipt.reader import header_of
from ..store.runs import find_run
from . import grants


class Bounds(Frozen):
    roots: list[Path] | None  # None if the client sets no limit

    def holds(self, path: Path) -> bool:
        return self.roots is None or any(is_within(path, root) for root in self.roots)

    def workspace(self, given: str) -> Path:
        """Its real path, so that no link leads out of the roots."""
        if not os.path.isabs(typed(given)):
            raise invalid(f"`workspace` must be an absolute path, not '{given}'.", "Correct the call.")
        path = real_path(given)
        if not self.holds(path):
            roots = ", ".join(map(str, self.roots or ()))
            advice = "Choose a workspace inside them, or ask the user to add this folder to the session."
            raise invalid(f"The workspace {path} is outside the client's roots: {roots}.", advice)
        return path

    def attachment(self, given: str, workspace: Path) -> str:
        """The real path of a file in the workspace or the roots."""
        advice = "Attach a file in the workspace, or put the text in `task`."
        path = real_path(given, workspace)
        if not any(is_within(path, folder) for folder in (workspace, *(self.roots or ()))):
            raise invalid(f"`attach` {path} is outside the workspace.", advice)
        if not os.path.isfile(path):
            raise invalid(f"`attach` {given} is not a regular file.", advice)
        return str(path)

    def run(self, given: str) -> tuple[str, Posture]:
        """The id and posture of a stored run inside the roots. A receipt's path is refused: anyone can write one."""
        if not re.fullmatch(r"[0-9a-f-]+", given) or not (folder := find_run(given)).is_stored:
            raise invalid(f"`run` must be a run_id, not '{given}'.", "Give the run_id of an earlier result.")
        posture = header_of(folder).posture
        self.workspace(posture.workspace)
        return folder.run_id, posture


def real_path(given: str, workspace: Path = Path()) -> Path:
    if "\0" in given or not given.strip():
        raise invalid("A path is empty, or has a NUL character.", "Correct the call.")
    return real(workspace / typed(given))


def keep_grants_out_of(writable: Iterable[Path]) -> None:
    """Refuses a run in which agy could edit the remembered grants, and so give itself more."""
    for folder in writable:
        if is_within(grants.file(), folder):
            reason = f"agy may not edit {folder}, since the user's remembered grants are kept in it."
            raise invalid(reason, "Choose a narrower folder.")
