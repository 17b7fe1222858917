"""The copy that an isolated run works in, made ready for a turn with a view or without one."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from ...agy.host import state_folder
from ...checks.demands import Demands, demands_of
from ...files import clear
from ...paths import is_within
from ...problem import invalid
from ...request.values import Request
from ...store.folders import RunFolder
from .. import copies
from ..policy import NoView, Relocation
from . import environments
from .ignored_files import Furnishing
from .mtimes import freshen
from .redirection import Redirection
from .repositories import Made, Original, copy_to, survey


def why_the_check_forbids_a_view(request: Request) -> str:
    client = _demands(request).client
    return client and f"--verify runs {client}, whose service would see the original in the copy's place"


def _demands(request: Request) -> Demands:
    posture = request.terms.posture
    return demands_of(posture.verify, Path(request.copy or posture.workspace), os.environ)


class IsolatedCopy:
    """`directory` is the workspace's place in it. The methods raise `Uncomparable` if the copy cannot be made."""

    def __init__(self, request: Request, folder: RunFolder, ours: Sequence[Path]) -> None:
        self._request, self._workspace = request, Path(request.terms.posture.workspace)
        home = copies.copy_holding(Path(request.copy), folder.home) if request.copy else copies.new_copy(folder)
        if home is None:
            raise invalid(f"{request.copy} is not one of our copies.")
        self._root, self._view_mark, self._layers = copies.root_of(home), home / "seen-in-view", copies.layers_of(home)
        self._original = survey(self._workspace, home, [*ours, *_agys_state_in(self._workspace)])
        made = Made(Path(request.copy), 0) if request.copy else copy_to(self._original, self._root, self._workspace)
        self.directory, self._ready_at = made
        depth = len(self.directory.relative_to(self._root).parts)
        if (root := (self._workspace, *self._workspace.parents)[depth]) != self._original.root:
            self._original = Original(root, [], set())  # A repository was made or removed around the workspace.
        if request.copy:
            self._ready_at = self._original.git_dirs_in(self._root).ready_again()
        self._furnishing = Furnishing(self._original, self._root, resumed=bool(request.copy))

    @property
    def left_out(self) -> list[str]:
        return self._furnishing.left_out

    @property
    def dead_links(self) -> list[str]:
        """Those that lead out of the original by a relative path, and so nowhere from the copy's own place."""
        root, links = self._original.root, (link for part in self._original.parts for link in part.links)
        dead = (link for link in links if os.path.islink(self._root / link) and not os.path.exists(self._root / link))
        return [link for link in dead if os.path.exists(root / link) and not is_within(root / link, root)]

    @property
    def was_seen_in_view(self) -> bool:
        return self._view_mark.exists()

    def for_view(self) -> Relocation:
        """Puts the ignored files in place, and says what a view must show at the original's path."""
        original = self._original
        if not original.parts:
            raise NoView("the workspace's repository is not the one that was copied")
        # The check's scripts are read in the copy, but it may name the original too.
        removed = (Redirection({str(self._root): original.root}).text(path) for path in _demands(self._request).removed)
        self._furnishing.for_view(list(removed))
        git = original.git_dirs_in(self._root).in_view([Path(each) for each in self._request.terms.posture.add_dirs])
        lent = [*self._furnishing.lent, *git.lent]
        return Relocation(original.root, self._root, lent, git.shown, original.git_dirs, self._layers, git.replaced)

    def note_view(self) -> None:
        self._view_mark.touch(0o600)

    def wait_until_ready(self) -> None:
        """Until then, git could miss a write. It is a second after the copying at most."""
        time.sleep(max(0.0, self._ready_at - time.time()))

    def before_check(self) -> None:
        freshen(self._original, self._root)

    def without_view(self, why_none: str) -> Redirection:
        """Brings what `.worktreeinclude` lists. Raises a `Problem` if the check would harm an environment."""
        self._furnishing.without_view()
        typed = self._request.workspace_as_typed or str(self._workspace)
        redirection = Redirection({typed: self.directory, str(self._original.root): self._root})
        environments.repoint_venvs(redirection, self._root, self.directory)
        if check := self._request.terms.posture.verify:
            if outside := environments.installs_outside(redirection, check, self.directory, self._root):
                reason = f"--verify would install the copy into {outside}, which would then no longer use your code."
                advice = (
                    "Take that step out, or have the check use a venv in the workspace that .worktreeinclude lists."
                )
                raise invalid(f"{reason} There is no private view: {why_none}.", advice)
            return environments.with_editable_sources(redirection, check, self._workspace)
        return redirection

    def discard_if_new(self) -> None:
        if not self._request.copy:
            clear(self._root.parent)


def _agys_state_in(workspace: Path) -> list[Path]:
    """A workspace may be the home folder itself, and agy's sign-in is never copied."""
    state = Path(os.path.realpath(state_folder().parent))
    return [] if workspace.is_relative_to(state) else [state]
