"""Where agy works: in the workspace or an isolated copy, and in a private view if the posture has use for one."""

import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..machine.facts import Capability
from ..machine.findings import Findings
from ..machine.warnings import Warn
from ..problem import invalid
from ..process.tree import Argv, shell_command
from ..request.values import Request
from ..store.folders import RunFolder
from ..text import bounded
from . import copies
from .view import support
from .view.mounts import UNCHANGED, Layout, NoView

if TYPE_CHECKING:
    from .copy.redirection import Redirection
    from .copy.setup import Copy

NOT_NEEDED = "not needed"
MOST_LISTED = 40
LAYERS = "layers"
MOVED = "Your copy of the workspace is now at {copy}. {original} is now the user's original: change nothing there."


class Launch(NamedTuple):
    argv: Argv
    cwd: Path
    env: Mapping[str, str]


class Site:
    """Until it is opened it describes what is planned, which is all that a dry run or a refused run needs.

    `directory` holds the files that are compared, and `seen_at` is the path at which agy and the check find them.
    """

    def __init__(self, request: Request, folder: RunFolder) -> None:
        self._request, self._folder, self._posture = request, folder, request.terms.posture
        self._workspace = self.directory = self.seen_at = Path(self._posture.workspace)
        self.view = self.no_view = ""
        self.notice = ""  # for agy, if its earlier turns saw the files elsewhere
        self._view: support.View | None = None
        self._copy: Copy | None = None
        self._layout = UNCHANGED
        self._redirection: Redirection | None = None
        self._held, self._closing, self._closed = ExitStack(), threading.Lock(), False
        if self._posture.isolate:
            self.directory = Path(request.copy or copies.root_of(copies.planned_copy(folder)))
        if request.dry_run and (self._posture.isolate or self._posture.confine):
            self._settle_view(self._probe())
        if self._posture.isolate and self.view != support.PRIVATE:
            self.seen_at, self._redirection = self.directory, self._planned_redirection()

    def open(self, ours: Sequence[Path]) -> dict[str, str]:
        """Sets the place up, and returns any warnings. Raises `Uncomparable` or a `Problem`."""
        if not self._posture.isolate:
            wanted = self._posture.read_only or self._posture.confine
            self._settle_view(self._try_view(ours) if wanted else NOT_NEEDED)
            return {}
        from .copy.setup import Copy

        # Asked first, since a copy is furnished differently for a view.
        self._settle_view(why_none := self._probe())
        copy = self._copy = Copy(self._request, self._folder, ours)
        self.directory = copy.directory
        try:
            self._settle_view(why_none := why_none or self._try_view(ours))
            self._settle_in(copy, why_none)
        except Exception:
            copy.discard_if_new()
            raise
        copies.join(self.directory, self._folder)
        left_out = ", ".join(bounded(copy.left_out, MOST_LISTED))
        return {Warn.IGNORED_LEFT_OUT.code: f"These ignored paths are not in the copy: {left_out}."} if left_out else {}

    @property
    def can(self) -> frozenset[Capability]:
        posture = self._posture
        asked = {
            Capability.CONFINE: posture.confine,
            Capability.DISCARD: posture.read_only,
            Capability.RELOCATE: posture.isolate,
        }
        return frozenset(filter(asked.get, asked) if self._view else ())

    def redirect(self, text: str) -> str:
        """The text, with the workspace's path turned into the one that agy sees."""
        return self._redirection.text(text) if self._redirection else text

    @property
    def original(self) -> str:
        """The path at which agy could reach a workspace that it must leave alone; empty if there is none."""
        return self._posture.workspace if self._redirection else ""

    def for_agy(self, argv: list[str], env: Mapping[str, str]) -> Launch:
        return self._launch(argv, env, self._view)

    def for_check(self, command: str, env: Mapping[str, str]) -> Launch:
        view = self._view
        if view and self._copy:
            self._copy.before_check()
        if view and self._posture.read_only:  # The check must not pass on writes that are discarded.
            with ExitStack() as held:
                view = self._open_view(f"{LAYERS}-{time.monotonic_ns()}")
                held.callback(view.close)
                self._adopt(held.pop_all())
        command = self._redirection.command(command) if self._redirection else command
        return self._launch(shell_command(command), env, view)

    def with_discarded(self, findings: Findings) -> Findings:
        if not (self._view and self._posture.read_only):
            return findings
        return _with_writes(findings, self._view.discarded(), self._workspace)

    def close(self) -> None:
        """Called once, when the run is over, however it ended."""
        with self._closing:
            self._closed = True
        self._held.close()

    def _planned_redirection(self) -> "Redirection":
        from .copy.redirection import Redirection

        spellings = filter(None, (self._posture.workspace, self._request.workspace_as_typed))
        return Redirection(dict.fromkeys(spellings, self.directory))

    def _probe(self) -> str:
        """Returns why there will be no view."""
        if not self._posture.isolate:
            return support.why_no_view()
        from .copy.setup import why_no_view_for

        return why_no_view_for(self._request)

    def _try_view(self, ours: Sequence[Path]) -> str:
        """Returns why there is none."""
        if reason := support.ruled_out():
            return reason
        from .view.postures import layout_for

        try:
            with ExitStack() as held:
                isolated: Layout = self._copy.for_view() if self._copy else UNCHANGED
                self._layout = layout_for(
                    self._posture, isolated, self._folder.staging, [self._folder.home, *ours], held
                )
                view = self._open_view(LAYERS)
                held.callback(view.close)
                self._adopt(held.pop_all())
        except (NoView, OSError) as error:
            return str(error)
        self._view = view
        return ""

    def _open_view(self, name: str) -> support.View:
        """An isolated job's layers outlast the turn. A plan turn sees them, but writes to its own, called `name`."""
        lasting = self._copy.layers if self._copy else None
        if lasting and not self._posture.read_only:
            return support.open_view(self._layout, lasting, lasting=True)
        return support.open_view(self._layout, self._folder.path / name, over=lasting)

    def _adopt(self, held: ExitStack) -> None:
        """A run may end, by a cancel, while its view is still being set up on another thread."""
        with self._closing:
            if not self._closed:
                self._held.push(held)
                return
        held.close()

    def _settle_view(self, why_none: str) -> None:
        if why_none and self._posture.confine:
            advice = "Ask the user whether to run without --confine, and with narrow --allow rules in its place."
            raise invalid(f"--confine needs a private view, and there is none: {why_none}.", advice)
        self.view, self.no_view = support.state(why_none), why_none

    def _settle_in(self, copy: "Copy", why_none: str) -> None:
        if self._view:
            copy.note_view()
            self.seen_at, self._redirection = self._workspace, None
            return
        self.seen_at, self._redirection = self.directory, copy.without_view(why_none)
        if copy.was_seen_in_view:
            self.notice = MOVED.format(copy=self.directory, original=self._workspace)

    def _launch(self, argv: Argv, env: Mapping[str, str], view: support.View | None) -> Launch:
        env = self._redirection.environment(env) if self._redirection else env
        if sys.platform == "linux" and view:
            from .view.daemons import without_daemons

            argv, env = view.wrap(argv, self.seen_at), without_daemons(env, self._workspace)
        return Launch(argv, self.directory, {**env, "PWD": str(self.seen_at)})


def with_discarded_by_abandoned(findings: Findings, folder: RunFolder, workspace: Path) -> Findings:
    """Reads the layers that a killed plan run left behind."""
    return _with_writes(findings, support.discarded_in(folder.path / LAYERS), workspace)


def _with_writes(findings: Findings, paths: Sequence[Path], workspace: Path) -> Findings:
    files_first = sorted(paths, key=lambda path: ".git" in path.parts)
    names = [str(path.relative_to(workspace) if path.is_relative_to(workspace) else path) for path in files_first]
    return replace(findings, discarded_writes=tuple(bounded(names, MOST_LISTED)))
