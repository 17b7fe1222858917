"""The mounts that carry out a policy: which folders it replaces, which stay real, and which become read-only."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from ...agy.host import state_folder
from ...agy.settings import settings_file
from ...agy.startup import startup_files
from ...machine.facts import Capability
from ...workspace.git import Uncomparable, git, names
from ..policy import Policy
from . import layouts
from .mounts import UNCHANGED, Access, Layout, lies_below
from .repositories import GitFolders, repository_around

NO_SETTINGS = b"{ }\n"
# Under ~/.gemini: hooks, MCP servers and plugins; Gemini CLI's settings; and the editor's copy of agy.
_RUN_BY_LATER_SESSIONS = ("config", "settings.json", "bin")


def layout_for(policy: Policy, held: ExitStack) -> Layout:
    """`held` must stay open as long as the view."""
    layout, exposed = UNCHANGED, policy.exposed
    if moved := policy.relocation:
        layout = layouts.isolated(moved.original, moved.copy, moved.lent, moved.shown, moved.git_dirs)
        layout = layouts.replacing(layout, moved.replaced)
    if Capability.DISCARD in policy.wants:
        layout = layouts.discarding(layout, _reach_of(exposed))
    needed = [folder for folder in (*_state_folders(), policy.staging) if layout.showing(folder)]
    for folder in needed:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    layout = layouts.passing(layout, needed)
    return _confined(layout, exposed, policy.ours, held) if Capability.CONFINE in policy.wants else layout


def _reach_of(exposed: Sequence[Path]) -> Iterator[Path]:
    """The folders, and their repositories whole, since `git reset --hard` in a subfolder changes all of one."""
    home = _real(Path.home())
    for folder in exposed:
        yield folder
        if repository := repository_around(folder):
            yield from (repository.git_dir, repository.common_dir)
            if not home.is_relative_to(repository.root):  # One for dotfiles is no reason to replace the whole home.
                yield repository.root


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
