"""The three kinds of place in which agy and the check work."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..process.tree import Argv, shell_command
from .policy import Launch, View

if TYPE_CHECKING:
    from .copy.redirection import Redirection
    from .copy.setup import IsolatedCopy


class Site:
    """`directory` holds the files that are compared, and `seen_at` is the path at which programs find them."""

    original = ""  # where agy could reach a workspace that it must leave alone
    notice = ""  # for agy, if its earlier turns saw the files elsewhere

    def __init__(self, directory: Path, seen_at: Path, view: View | None) -> None:
        self.directory, self.seen_at, self.view = directory, seen_at, view

    def redirect(self, text: str) -> str:
        """The text, with the workspace's path turned into the one that agy sees."""
        return text

    def redirect_command(self, command: str) -> str:
        return command

    def for_agy(self, argv: list[str], env: Mapping[str, str]) -> Launch:
        launch = self._launch(argv, env)
        return self.view.for_agy(launch, self.seen_at) if self.view else launch

    def for_check(self, command: str, env: Mapping[str, str]) -> Launch:
        launch = self._launch(shell_command(self.redirect_command(command)), env)
        return self.view.for_check(launch, self.seen_at) if self.view else launch

    def _launch(self, argv: Argv, env: Mapping[str, str]) -> Launch:
        return Launch(argv, self.directory, {**env, "PWD": str(self.seen_at)})


class InPlace(Site):
    """The workspace itself, though a view may discard or confine what is written."""

    def __init__(self, workspace: Path, view: View | None = None) -> None:
        super().__init__(workspace, workspace, view)


class CopyInView(Site):
    """An isolated copy that covers the workspace, so that every path means what it always did."""

    def __init__(self, copy: "IsolatedCopy", workspace: Path, view: View) -> None:
        super().__init__(copy.directory, workspace, view)
        self._copy = copy

    def for_check(self, command: str, env: Mapping[str, str]) -> Launch:
        self._copy.before_check()
        return super().for_check(command, env)


class CopyAtOwnPath(Site):
    """An isolated copy beside the workspace. Whatever names the workspace is pointed at the copy."""

    def __init__(self, directory: Path, workspace: Path, redirection: "Redirection", moved: bool = False) -> None:
        super().__init__(directory, directory, None)
        self.original, self._redirection = str(workspace), redirection
        if moved:
            self.notice = (
                f"Your copy of the workspace is now at {directory}. "
                f"{workspace} is now the user's original: change nothing there."
            )

    def redirect(self, text: str) -> str:
        return self._redirection.text(text)

    def redirect_command(self, command: str) -> str:
        return self._redirection.command(command)

    def _launch(self, argv: Argv, env: Mapping[str, str]) -> Launch:
        return super()._launch(argv, self._redirection.environment(env))
