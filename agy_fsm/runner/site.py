"""Where agy works: in the workspace itself, or in an isolated copy."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..machine.findings import Findings
from ..process.tree import Argv, shell_command
from ..request.values import Request
from ..store import copies
from ..store.folders import RunFolder
from ..workspace.isolation import isolate, redirect


class Launch(NamedTuple):
    argv: Argv
    cwd: Path
    env: Mapping[str, str]


class Site:
    """Until it is opened it describes what is planned, which is all that a dry run or a refused run needs."""

    def __init__(self, request: Request, folder: RunFolder) -> None:
        self._request, self._folder, self._posture = request, folder, request.terms.posture
        planned = folder.home / "copies" / folder.run_id / "workspace"
        self.directory = Path(request.copy or (planned if self._posture.isolate else self._posture.workspace))
        self.seen_at = self.directory
        self.view = ""

    def open(self, ours: Sequence[Path]) -> dict[str, str]:
        """Sets the place up, and returns any warnings. Raises `Uncomparable` or a `Problem`."""
        if self._posture.isolate:
            if not self._request.copy:
                destination = copies.new_copy(self._folder) / "workspace"
                self.directory = self.seen_at = isolate(Path(self._posture.workspace), destination, ours)
            copies.join(self.directory, self._folder)
        return {}

    def redirect(self, text: str) -> str:
        """The text, with the workspace's path turned into the one that agy sees."""
        originals = (self._posture.workspace, self._request.workspace_as_typed or self._posture.workspace)
        return redirect(text, originals, self.seen_at) if self._posture.isolate else text

    @property
    def original(self) -> str:
        """The path at which agy could reach a workspace that it must leave alone; empty if there is none."""
        return self._posture.workspace if self._posture.isolate else ""

    def for_agy(self, argv: list[str], env: Mapping[str, str]) -> Launch:
        return Launch(argv, self.seen_at, {**env, "PWD": str(self.seen_at)})

    def for_check(self, command: str, env: Mapping[str, str]) -> Launch:
        return Launch(shell_command(command), self.seen_at, {**env, "PWD": str(self.seen_at)})

    def with_discarded(self, findings: Findings) -> Findings:
        return findings

    def close(self) -> None:
        """Called once, when the run is over, however it ended."""
