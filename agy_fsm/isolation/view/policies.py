"""The mounts that carry out a policy: which folders it replaces, which stay real, and which become read-only."""

import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from ...agy.host import state_folder
from ...agy.settings import settings_file
from ...agy.startup import startup_files
from ...machine.facts import Capability
from ...paths import listed_within, relative
from ...workspace.git import Uncomparable, ask_users_git, git, names
from ..policy import Policy
from . import layouts
from .mounts import UNCHANGED, Access, Layout, Mount, lies_below, outermost
from .repositories import GitFolders, reach_of, repository_around

MOST_SHIELDS = 40  # Each is a mount, which takes some milliseconds.
NO_SETTINGS = b"{ }\n"
# Under ~/.gemini: hooks, MCP servers and plugins; Gemini CLI's settings; standing instructions; the editor's agy.
_RUN_BY_LATER_SESSIONS = ("config", "settings.json", "GEMINI.md", "bin")


def layout_for(policy: Policy, held: ExitStack) -> Layout:
    """`held` must stay open as long as the view."""
    layout, exposed = UNCHANGED, policy.exposed
    if moved := policy.relocation:
        layout = layouts.isolated(moved.original, moved.copy, moved.lent, moved.shown, moved.git_dirs)
        layout = layouts.replacing(layout, moved.replaced)
    if Capability.DISCARD in policy.wants:
        layout = layouts.discarding(layout, reach_of(exposed))
    layout = layouts.shielding(layout, shielded(policy))
    needed = [folder for folder in (*_state_folders(), policy.staging) if layout.showing(folder)]
    for folder in needed:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    layout = layouts.passing(layout, needed)
    if Capability.DISCARD not in policy.wants:  # An added directory stays real, even if a link leads around it.
        layout = layouts.passing(layout, [d for d in exposed[1:] if any(map(d.is_relative_to, shielded(policy)))])
    if not policy.relocation and Capability.DISCARD not in policy.wants:
        guards = (Mount.in_place(Access.READ_ONLY, folder) for folder in _git_dirs_that_track(policy.hidden))
        layout = replace(layout, mounts=(*layout.mounts, *guards))
    if Capability.CONFINE in policy.wants:
        layout = _confined(layout, exposed, policy.ours, held)
    return replace(layout, hidden=tuple(policy.hidden))


def shielded(policy: Policy) -> list[Path]:
    """The places behind links. Where they are many, as in a package manager's store, their folders stand for them."""
    agys = _state_folders()
    paths = outermost(path for path in policy.linked if not any(map(path.is_relative_to, agys)))
    wide = [_real(Path.home()), _real(Path(tempfile.gettempdir())), *policy.exposed]
    while len(paths) > MOST_SHIELDS:
        movable = [path for path in paths if not any(folder.is_relative_to(path.parent) for folder in wide)]
        if not movable:
            break
        depth = max(len(path.parts) for path in movable)
        paths = outermost([*paths, *(path.parent for path in movable if len(path.parts) == depth)])
    return paths


def _git_dirs_that_track(hidden: Sequence[Path]) -> list[Path]:
    """To git a hidden file looks deleted, and the next `git commit -a` would make that so on the user's branch."""
    folders: list[Path] = []
    # A pathspec would miss a path that the index spells otherwise.
    tracked = cache(lambda root: names(ask_users_git(root, "-c", "core.fsmonitor=", "ls-files", "-z").stdout))
    for path in hidden:
        if (repository := repository_around(path.parent)) and (above := relative(path.parent, repository.root)):
            place = Path(above, path.name).as_posix()
            with suppress(Uncomparable):
                if listed_within(place, tracked(repository.root), repository.root):
                    folders += [repository.git_dir, repository.common_dir]
    return outermost(folders)


def _confined(layout: Layout, exposed: Sequence[Path], ours: Sequence[Path], held: ExitStack) -> Layout:
    shared, home, temp = state_folder().parent, _real(Path.home()), _real(Path(tempfile.gettempdir()))
    for folder in (state_folder(), shared / "config"):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    if sys.platform == "linux":
        from .placeholder import standing_in

        held.enter_context(standing_in(settings_file(), NO_SETTINGS))
    writable = [*exposed, temp, *_state_folders()]
    protected = [*ours, settings_file(), *(shared / name for name in _RUN_BY_LATER_SESSIONS)]
    if lies_below(home, temp) and not any(map(home.is_relative_to, exposed)):
        protected.append(home)
    opened = layouts.confined(layout, writable, [])
    for folder in exposed:
        protected += startup_files(folder)
        if repository := repository_around(folder):
            _make_hooks_folder(opened, repository)
            protected += [*repository.controls(), *_named_by_config(repository)]
    return layouts.confined(layout, writable, [_real(path) for path in protected])


def _make_hooks_folder(layout: Layout, repository: GitFolders) -> None:
    """Only what exists can be made read-only."""
    hooks = repository.common_dir / "hooks"
    if (mount := layout.showing(hooks)) and mount.access is Access.DIRECT:
        with suppress(OSError):  # Then agy cannot make it either.
            layout.behind(hooks).mkdir(exist_ok=True)


def _named_by_config(repository: GitFolders) -> list[Path]:
    """Every file that git's configuration is read from, and the folder of hooks that it names."""
    asked = ("-c", "safe.directory=*", "config", "--list", "--show-origin", "-z")
    try:
        words = names(git(*asked, cwd=repository.root, env={}).stdout)
    except Uncomparable:
        return []
    files = [origin.removeprefix("file:") for origin in words[::2] if origin.startswith("file:")]
    hooks = [setting.partition("\n")[2] for setting in words[1::2] if setting.startswith("core.hookspath\n")]
    return [repository.root / os.path.expanduser(name) for name in (*files, *hooks) if name]


def _state_folders() -> list[Path]:
    return [_real(state_folder().parent), _real(state_folder())]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
