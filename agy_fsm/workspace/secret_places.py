"""Where the tools that run in a workspace find secret files outside its repository. No git process is started."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..masking.secret_files import SECRET_NAME, is_env_file, is_secret_file

ENTRIES_ELSEWHERE = 10_000  # that are looked at in another checkout, or behind a link, which may lead to a whole disk


def env_files_above(workspace: Path) -> Iterator[str]:
    """Loaders such as dotenv and direnv look in each folder on the way up."""
    real, home = Path(os.path.realpath(workspace)), Path(os.path.realpath(os.path.expanduser("~")))
    for folder in real.parents:
        if real.is_relative_to(home) and not folder.is_relative_to(home):
            return
        try:
            names = os.listdir(folder)
        except OSError:  # One that cannot be listed may still be entered.
            names = [".env"]
        named = (name for name in filter(SECRET_NAME.match, names) if is_env_file(name) and is_secret_file(name))
        yield from filter(os.path.isfile, (os.path.join(folder, name) for name in named))


def checkouts_of(workspace: Path) -> list[Path]:
    """Its own, then each superproject of which that is a submodule, then the main checkouts of linked worktrees."""
    real = Path(os.path.realpath(workspace))
    around = [place for place in (real, *real.parents) if os.path.lexists(place / ".git")]
    found = around[:1] or [real]
    for outer in around[1:]:
        if f"= {found[-1].relative_to(outer).as_posix()}" in _text(outer / ".gitmodules"):
            found.append(outer)
    for checkout in [*found]:
        if pointer := _text(checkout / ".git").removeprefix("gitdir: ").rstrip("\r\n"):
            git_dir = Path(os.path.realpath(checkout / pointer))
            found += [folder.parent for folder in git_dir.parents if folder.name == ".git"]
    return [*dict.fromkeys(found)]


def _text(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return file.read_bytes().decode(errors="replace").replace("\0", "")
    return ""
